"""Loading a case, with its attachments."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from slow_thinker.inputs.documents import Document, Source, load_document, path_of, read_text
from slow_thinker.inputs.limits import MAX_BYTES, too_large
from slow_thinker.inputs.validation import Location, dotted, refusal, validated
from slow_thinker.models.base import storable, tidy
from slow_thinker.models.case import Attachment, Case, Prompt
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import CONNECTION_SETTINGS

_TASK_SUFFIXES = (".md", ".markdown", ".txt")


@dataclass(frozen=True)
class LoadedCase:
    case: Case
    prompt: Prompt  # Without `earlier_plan`, which comes from the store.
    name: str  # What errors call it.
    folder: Path | None  # None for content given without a file.


def load_case(source: Source | Document) -> LoadedCase:
    """A `Document` is for a case written inside another file, whose folder it shares."""
    document = source if isinstance(source, Document) else _document(source)
    name = document.name
    # `constraints:` with nothing after it is the same as no constraints.
    given = {k: v for k, v in document.data.items() if v is not None or k not in Case.model_fields}
    case = validated(Case, given, name)
    if case.feedback and not case.start_from:
        raise InputError(f"{name}: feedback: needs `start_from`, the run whose plan it is about.")
    if case.start_from and not case.feedback:
        raise InputError(f"{name}: start_from: needs `feedback`, which says what to change in that plan.")
    if forbidden := list(_forbidden(case.config)):
        advice = "as cases get passed around. Move it to the base configuration."
        raise refusal([f"{name}: config.{dotted(at)}: a case can't {act}, {advice}" for at, act in forbidden])
    prompt = Prompt(
        title=_as_it_looks(case.title) or None,
        task=_as_it_looks(case.task),
        context=_as_it_looks(case.context) or None,
        constraints=[_as_it_looks(each) for each in case.constraints if each],
        attachments=_attachments(case.attachments, document),
        puzzle=case.puzzle,
    )
    return LoadedCase(case, prompt, name, document.folder)


def _as_it_looks(text: str | None) -> str:
    """Texts that look the same get one identity, however an editor saved their accents and spaces."""
    return unicodedata.normalize("NFC", text or "").replace("\xa0", " ")


def _document(source: Source) -> Document:
    path = path_of(source)
    if path and path.suffix.lower() in _TASK_SUFFIXES:
        return Document({"task": read_text(path, "case")}, str(path), path.resolve().parent)
    return load_document(source, "case")


def _settings_in(value: Any, at: Location = ()) -> Iterator[tuple[Location, Any]]:
    """Every value at any depth, with its location."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*at, key), each
            yield from _settings_in(each, (*at, key))


def _forbidden(config: dict[str, Any]) -> Iterator[tuple[Location, str]]:
    for location, value in _settings_in(config):
        key = location[-1]
        # LiteLLM takes an address inside some model names, and sends the provider's key there.
        if key in CONNECTION_SETTINGS or (key == "model" and "://" in str(value)):
            yield location, "choose an address, a key or what else is sent"
        elif key == "price" and isinstance(value, dict):  # A low one would lift any budget.
            yield location, "set a price"
        elif location == ("prompts",):
            yield location, "replace templates"
        elif key == "type" and value in ("python", "command"):
            yield location, "name code to run"


def _attachments(names: list[str], document: Document) -> list[Attachment]:
    found: dict[Path, Attachment] = {}
    size = 0
    for place, given in enumerate(names):
        where = f"{document.name}: attachments.{place}"
        # This reads both kinds of separator, so a case written on Windows works anywhere.
        relative = PureWindowsPath(storable(given))
        path = _inside(document.folder, relative, where)
        if path in found:
            continue
        size += path.stat().st_size
        if size > MAX_BYTES:
            raise too_large(f"{document.name}: attachments, all together")
        try:
            text = _as_it_looks(tidy(read_text(path, "attachment")))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if not text:
            raise InputError(f"{where}: {relative.as_posix()} is empty. Fill it, or take it off the list.")
        found[path] = Attachment(name=relative.as_posix(), text=text)
    return list(found.values())


def _inside(folder: Path | None, relative: PureWindowsPath, where: str) -> Path:
    if folder is None:
        raise InputError(f"{where}: a case given without a file has no folder. Put the text in `context`.")
    path = Path(os.path.realpath(folder.joinpath(*relative.parts)))
    home = folder.resolve()
    if relative.anchor or ".." in relative.parts or not path.is_relative_to(home):
        raise InputError(f"{where}: is outside the case's folder. Copy it there, and give a relative path.")
    if any(part.startswith(".") for part in (*relative.parts, *path.relative_to(home).parts)):
        raise InputError(f"{where}: is a hidden file, which may hold keys. Copy its text to a visible one.")
    if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises if the name is too long)
        raise InputError(f"{where}: there is no file {relative.as_posix()} in {folder}. Check the name.")
    return path
