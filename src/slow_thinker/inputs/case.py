"""Loading a case, with its attachments."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from slow_thinker.inputs.attachments.collection import Collection
from slow_thinker.inputs.attachments.places import inside
from slow_thinker.inputs.documents import Document, Source, as_it_looks, load_document, path_of, read_text
from slow_thinker.inputs.pddl import with_pddl
from slow_thinker.inputs.validation import Location, dotted, refusal, validated
from slow_thinker.models.base import storable, tidy
from slow_thinker.models.case import Case, Prompt
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import CONNECTION_SETTINGS

_TASK_SUFFIXES = (".md", ".markdown", ".txt")


@dataclass(frozen=True)
class LoadedCase:
    case: Case
    prompt: Prompt  # Without `earlier_plan`, which comes from the store.
    name: str  # What errors call it.
    folder: Path | None  # None for content given without a file.
    notes: list[str]  # On the files that were left out.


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
    attached = _attachments(case.attachments, document)
    prompt = Prompt(
        title=as_it_looks(case.title) or None,
        task=as_it_looks(case.task),
        context=as_it_looks(case.context) or None,
        constraints=[as_it_looks(each) for each in case.constraints if each],
        reference=tidied(case.reference),
        attachments=attached.attachments,
        puzzle=case.puzzle,
    )
    return LoadedCase(case, with_pddl(prompt, document), name, document.folder, attached.notes)


def tidied(value: Any) -> Any:
    """A JSON value whose texts don't depend on the editor that saved them. An empty text is None."""
    if isinstance(value, dict):
        return {storable(key): tidied(each) if each else each for key, each in value.items()}
    if isinstance(value, list):
        return [tidied(each) if each else each for each in value]
    return as_it_looks(tidy(value)) or None if isinstance(value, str) else value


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


def _attachments(names: list[str], document: Document) -> Collection:
    collection = Collection()
    for place, given in enumerate(names):
        try:
            if document.folder is None:
                raise InputError("a case given without a file has no folder. Put the text in `context`.")
            if not given.strip() or PureWindowsPath(given).anchor:
                raise InputError(
                    "is empty, or outside the case's folder. Give a path relative to that folder."
                )
            collection.add(inside([document.folder], given))
        except InputError as error:
            raise InputError(f"{document.name}: attachments.{place}: {given[:200]}: {error}") from None
    return collection
