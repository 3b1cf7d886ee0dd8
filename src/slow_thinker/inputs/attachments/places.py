"""Resolving an attachment's name to a path. Names that the user didn't type are confined to given folders."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from slow_thinker.models.base import storable
from slow_thinker.models.errors import InputError

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Place:
    path: Path
    name: str  # What the models call it.
    pattern: str | None = None  # Then `path` is the folder to search.


def anywhere(given: str) -> Place:
    """For a name that the user typed."""
    path, pattern = _split_pattern(Path.cwd(), Path(os.path.expanduser(storable(given))))  # noqa: PTH111
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return Place(path, shown.as_posix(), pattern)


def inside(folders: Sequence[Path], given: str) -> Place:
    """A relative name starts from the first folder."""
    # This reads both kinds of separator, so a case written on Windows works anywhere.
    written = PureWindowsPath(storable(given))
    named, pattern = _split_pattern(folders[0], Path(written.as_posix()))
    path = Path(os.path.realpath(folders[0] / named))
    home = next((each for each in map(Path.resolve, folders) if path.is_relative_to(each)), None)
    if home is None or written.drive or ".." in written.parts:
        where = " or ".join(map(str, folders))
        raise InputError(f"is outside {where}. Copy it there, and give a relative path.")
    shown = path.relative_to(home) if named.is_absolute() else named
    if any(part.startswith(".") for part in (*shown.parts, *path.relative_to(home).parts)):
        raise InputError("is a hidden file, which may hold keys. Copy its text to a visible one.")
    return Place(path, shown.as_posix(), pattern)


def _split_pattern(start: Path, path: Path) -> tuple[Path, str | None]:
    """A file that exists is never a pattern, so `app/[id].tsx` can be named."""
    for at, part in enumerate(path.parts):
        if _WILDCARD.search(part) and not os.path.lexists(start.joinpath(*path.parts[: at + 1])):
            return Path(*path.parts[:at]), "/".join(path.parts[at:])
    return path, None
