"""Gathering a run's attachments. A bad file is an error if named directly, and skipped if found in a folder."""

import codecs
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from slow_thinker.inputs.attachments.formats import is_document, read_document
from slow_thinker.inputs.attachments.listing import files_in
from slow_thinker.inputs.attachments.places import Place
from slow_thinker.inputs.attachments.secrets import has_secret_name, line_with_secret
from slow_thinker.inputs.documents import as_it_looks, read_text
from slow_thinker.inputs.limits import MAX_BYTES
from slow_thinker.models.base import storable, tidy
from slow_thinker.models.case import Attachment, largest_files
from slow_thinker.models.errors import InputError

MAX_FILES = 10_000
_NAMES_SHOWN = 5
_SECRET = "possibly secret"


class _Secret(InputError):
    pass


class Collection:
    def __init__(self, start: Iterable[Attachment] = ()) -> None:
        self._by_name = {each.name: each for each in start}
        self._sizes = {each.name: len(each.text.encode()) for each in self._by_name.values()}
        self._total = sum(self._sizes.values())
        self._read: set[str] = set()
        self._left_out: dict[str, dict[str, None]] = defaultdict(dict)  # Names, by reason.
        self._cautions: list[str] = []

    @property
    def attachments(self) -> list[Attachment]:
        return list(self._by_name.values())

    @property
    def notes(self) -> list[str]:
        """Notes for the user on the files and pages that were left out."""
        lines = []
        for reason, names in self._left_out.items():
            if rest := [name for name in names if name not in self._by_name]:
                more = ", …" * (len(rest) > _NAMES_SHOWN)
                lines.append(f"Left out {len(rest):,} ({reason}): {', '.join(rest[:_NAMES_SHOWN])}{more}")
        return lines + self._cautions

    def add(self, place: Place) -> None:
        if os.path.isdir(place.path):  # noqa: PTH112 (`Path.is_dir` raises if the name is too long)
            self._add_folder(place)
        elif place.pattern or not os.path.exists(place.path):  # noqa: PTH110
            raise InputError(f"there is no file or folder {place.name[:200]}. Check the name.")
        elif has_secret_name(place.path.name) or has_secret_name(place.path.resolve().name):
            raise InputError(
                "is named like a file of secrets. Attach a copy without them, under another name."
            )
        else:
            self._add_file(place.path.resolve() if place.path.is_file() else place.path, place.name)
        self.check_size()

    def add_text(self, name: str, text: str) -> None:
        """A name that is there already gets the new text, as when a revision attaches a changed file."""
        if line := line_with_secret(text.replace("\r\n", "\n") + "\n"):
            raise _Secret(
                f"seems to hold a key or password on line {line}. Remove it, as the text goes to the models."
            )
        name, text = storable(name), as_it_looks(tidy(text))
        if not text:
            self._left_out["empty"][name] = None
            return
        self._by_name[name] = Attachment(name=name, text=text)
        self._count(name, len(text.encode()))

    def _add_folder(self, place: Place) -> None:
        root = place.path.resolve()
        listed = sorted(files_in(root, place.pattern), key=lambda each: each[0])
        if place.pattern and not listed:
            raise InputError("no file matches. Check the pattern; `**/` reaches into subfolders.")
        if sum(reason is None for _, reason in listed) > MAX_FILES:
            raise InputError(f"holds more than {MAX_FILES:,} files. Name a smaller folder.")
        for relative, reason in listed:
            name = storable(str(PurePosixPath(place.name, relative)))
            if reason := reason or self._add_found(root / relative, name):
                self._left_out[reason][name] = None
        if listed and all(
            storable(str(PurePosixPath(place.name, each))) not in self._sizes for each, _ in listed
        ):
            self._cautions.append(f"Nothing in {place.name} was attached.")

    def _add_found(self, path: Path, name: str) -> str | None:
        """Adds a file found in a folder, or returns the reason to skip it."""
        if has_secret_name(path.name):
            return _SECRET
        try:
            if not is_document(path):
                if _is_binary(path):
                    return "binary"
                # Past the limit, files are only measured, to name the largest.
                if self._total + (size := path.stat().st_size) > MAX_BYTES and str(path) not in self._read:
                    self._count(name, size)
            if self._total <= MAX_BYTES:
                self._add_file(path, name)
        except _Secret:
            return _SECRET
        except OSError:
            return "unreadable"
        except InputError as error:
            return str(error).partition(". ")[0] if is_document(path) else "not UTF-8 text"
        return None

    def _add_file(self, path: Path, name: str) -> None:
        if str(path) in self._read:
            return
        text, pictures = read_document(path) if is_document(path) else (read_text(path, "attachment"), [])
        self.add_text(name, text)
        self._read.add(str(path))
        if pictures:
            pages = ", ".join(map(str, pictures))
            self._cautions.append(f"{name}: these pages are pictures, which the models won't see: {pages}.")

    def _count(self, name: str, size: int) -> None:
        self._total += size - self._sizes.get(name, 0)
        self._sizes[name] = size

    def check_size(self) -> None:
        if self._total > MAX_BYTES:
            raise InputError(
                f"the attachments, all together, pass the limit of {MAX_BYTES // 1_000_000} MB of text."
                f" Attach fewer. The largest: {largest_files(self._sizes)}."
            )


def _is_binary(path: Path) -> bool:
    """By git's rule: a NUL near the start. UTF-16 has them too."""
    with path.open("rb") as file:
        start = file.read(8000)
    return b"\0" in start and not start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
