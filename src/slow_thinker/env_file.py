"""The `.env` file in the working folder. It may be untrusted, so we track which variables came from it."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from dotenv import dotenv_values

from slow_thinker.models.errors import InputError

_LOADED = "SLOW_THINKER_FROM_ENV_FILE"  # A variable, so that workers and their flow runs inherit it.
_visible: ContextVar[dict[str, str] | None] = ContextVar("visible", default=None)


def environment() -> Mapping[str, str]:
    """The process's variables and, within `dotenv_visible`, the file's."""
    return ChainMap(os.environ, _visible.get() or {})


@contextmanager
def dotenv_visible() -> Iterator[None]:
    """For library use: `environment()` includes the file's variables, and os.environ is not changed."""
    token = _visible.set(_read(interpolate=True))
    try:
        yield
    finally:
        _visible.reset(token)


def read_dotenv() -> None:
    """Load the file into the environment of a process of our own. Variables that are already set win."""
    if new := {name: value for name, value in _read(interpolate=True).items() if name not in os.environ}:
        os.environ.update(new | {_LOADED: " ".join(sorted({*new, *names_from_env_file()}))})


def names_from_env_file() -> list[str]:
    return [name for name in os.environ.get(_LOADED, "").split() if name in os.environ]


def from_env_file(name: str) -> bool:
    return name in names_from_env_file()


def is_written_in_env_file(value: str) -> bool:
    """False for a value that the file only takes from the shell, as in `A=${B}`."""
    return value in map(str.strip, _read(interpolate=False).values())


def _read(*, interpolate: bool) -> dict[str, str]:
    try:
        values = dotenv_values(Path(".env"), encoding="utf-8-sig", interpolate=interpolate)
    except (OSError, ValueError) as error:
        raise _unreadable(error.strerror if isinstance(error, OSError) else "it isn't UTF-8 text") from None
    if "\0" in "".join(f"{name}{value}" for name, value in values.items()):
        raise _unreadable("it isn't UTF-8 text")
    return {name: value for name, value in values.items() if value is not None}


def _unreadable(cause: str | None) -> InputError:
    return InputError(f"Can't read .env: {cause}. Save it as UTF-8, with one NAME=value a line.")
