"""The password of `serve`, and how this home's commands find it. Other users of a machine can reach loopback."""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from filelock import FileLock

from slow_thinker.env_file import from_env_file
from slow_thinker.home import home
from slow_thinker.models.errors import InputError

_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"


def choose_password(notice: Callable[[str], None]) -> str:
    """The user's own, or else one that is generated once for this home."""
    own = os.environ.get(_VARIABLE, "").strip() and os.environ[_VARIABLE]
    if own and from_env_file(_VARIABLE) and not _is_private(Path(".env")):
        notice(f"{_VARIABLE} in .env is ignored, as others can read that file. To use it: chmod 600 .env")
    elif own:
        if not (own.isascii() and own.isprintable()):  # Prefect would fail on every request.
            raise InputError(f"{_VARIABLE} may hold only printable ASCII. Change it, or unset it.")
        return own
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(_folder() / "password.lock"):
        if not (password := generated_password()):
            password = f"slow-thinker:{secrets.token_urlsafe()}"
            with _create_private(_folder() / "password") as file:
                file.write(password)
        return password


def generated_password() -> str | None:
    """The saved password, or None if its file is missing or not private."""
    path = _folder() / "password"
    return path.read_text(encoding="ascii", errors="ignore").strip() if _is_private(path) else None


@contextmanager
def published(port: int, password: str) -> Iterator[None]:
    """Lets `password_at` find it. The lock, which ends with the process, shows that the port is still ours."""
    path = _folder() / f"port-{port}"
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with _create_private(path) as file:
        print(password, end="", file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def password_at(port: int) -> str | None:
    """The password of this home's `serve`, if it is listening on that port of 127.0.0.1 now."""
    path = _folder() / f"port-{port}"
    if not _is_private(path):
        return None
    with path.open(encoding="ascii") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None


def _folder() -> Path:
    return home() / "serve"


def _is_private(path: Path) -> bool:
    return path.exists() and path.stat().st_uid == os.geteuid() and not path.stat().st_mode & 0o077


def _create_private(path: Path) -> TextIO:
    path.unlink(missing_ok=True)
    return open(path, "x", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600))
