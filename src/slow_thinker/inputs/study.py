"""Loading a study file: its settings and its cases."""

import glob
import os
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from slow_thinker.inputs.case import LoadedCase, load_case
from slow_thinker.inputs.case_tables import TABLE_SUFFIXES, load_table
from slow_thinker.inputs.config import Layer, Overrides, base_layers, override_layers
from slow_thinker.inputs.documents import Document, Source, load_document, located, path_of
from slow_thinker.inputs.limits import plain
from slow_thinker.inputs.study_arms import Arms, label
from slow_thinker.inputs.validation import shown_key, validated
from slow_thinker.models.base import storable
from slow_thinker.models.errors import InputError
from slow_thinker.models.study import Metadata, Study


@dataclass(frozen=True)
class NamedCase:
    name: str
    loaded: LoadedCase
    metadata: Metadata
    is_numbered: bool  # Its name comes from its position, so it doesn't identify the case.


@dataclass(frozen=True)
class LoadedStudy:
    study: Study
    name: str
    cases: list[NamedCase]
    arms: Arms
    notes: list[str]


def load_study_file(source: Source, overrides: Overrides = ()) -> LoadedStudy:
    document = load_document(source, "study")
    data, settings = _overridden(document.data, overrides)
    study = validated(Study, _as_meant(data), document.name)
    arms = Arms(study, document, _base(study, document), settings)
    not_cases = [
        path_of(source),
        located(study.base, document.folder) if isinstance(study.base, str) else None,
    ]
    sources = _case_sources(study, document, {path.resolve() for path in not_cases if path})
    cases: list[NamedCase] = []
    notes = []
    for name, each in zip(_source_names(sources), sources, strict=True):
        if isinstance(each, Path) and each.suffix.lower() in TABLE_SUFFIXES:
            rows = load_table(each, study)
            cases += [
                NamedCase(row.id or f"{name}-{number}", row.case, row.metadata, row.id is None)
                for number, row in enumerate(rows, 1)
            ]
            if others := dict.fromkeys(shown_key(column) for row in rows for column in row.metadata):
                notes.append(f"Kept as metadata of {each.name}, which no model sees: {', '.join(others)}.")
        else:
            cases.append(NamedCase(name, load_case(each), {}, isinstance(each, Document)))
    uses = Counter(case.name for case in cases)
    cases = [
        replace(case, name=f"{case.name} ({n})", is_numbered=True) if uses[case.name] > 1 else case
        for n, case in enumerate(cases, 1)
    ]
    return LoadedStudy(study, label(study.name, f"{document.name}: name"), cases, arms, notes)


def _overridden(data: dict[str, Any], overrides: Overrides) -> tuple[dict[str, Any], list[Layer]]:
    """The file with its own keys overridden, and the other overrides, which are settings of the base."""
    settings = []
    for layer in override_layers(overrides):
        for key, value in plain(layer.data, layer.name).items():
            top, _, rest = key.partition(".")
            if top not in Study.model_fields or (top == "base" and rest):
                settings.append(replace(layer, data={key.removeprefix("base."): value}))
                continue
            # The settings in an arm or the matrix keep their dotted keys.
            *path, last = key.split(".", 2 if top == "arms" else 1)
            holder = data
            for part in path:
                holder[part] = holder = {} if holder.get(part) is None else holder[part]
                if not isinstance(holder, dict):
                    raise InputError(f"{layer.name} {shown_key(key)}: give the whole value of {top}.")
            holder[last] = value
    return data, settings


def _as_meant(data: dict[str, Any]) -> dict[str, Any]:
    """Expands shorthand: drops null keys, reads a null arm as {}, and wraps a lone case or baseline in a list."""
    given = {key: value for key, value in data.items() if value is not None or key not in Study.model_fields}
    if isinstance(given.get("arms"), dict):
        given["arms"] = {name: {} if arm is None else arm for name, arm in given["arms"].items()}
    return given | {key: [given[key]] for key in ("cases", "baselines") if isinstance(given.get(key), str)}


def _base(study: Study, document: Document) -> list[Layer]:
    if isinstance(study.base, dict):
        return [Layer(study.base, f"{document.name}: base", document.folder)]
    return base_layers(None if study.base is None else located(study.base, document.folder))


def _case_sources(study: Study, document: Document, not_cases: set[Path]) -> list[Path | Document]:
    """A file that two patterns match is one case."""
    found: dict[object, Path | Document] = {}
    for place, given in enumerate(study.cases):
        where = f"{document.name}: cases.{place}"
        if isinstance(given, dict):
            found[place] = Document(given, where, document.folder)
            continue
        paths = [path for path in _matches(given, document.folder) if path.resolve() not in not_cases]
        if not paths:
            raise InputError(
                f"{where}: no case file matches {str(located(given, document.folder))[:300]}. Give a path or a"
                ' pattern such as "cases/*.json", relative to the study file, or a case: {"task": "Plan ..."}.'
            )
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def _matches(pattern: str, folder: Path | None) -> list[Path]:
    if os.path.isfile(literal := located(pattern, folder)):  # noqa: PTH113 (`Path.is_file` raises on a long name)
        return [literal]
    start = folder or Path.cwd()
    # Unlike `Path.glob`, this takes absolute patterns and leaves hidden files out.
    names = glob.glob(str(located(pattern, Path(glob.escape(str(start))))), recursive=True)  # noqa: PTH207
    return sorted(path for path in map(Path, names) if path.is_file())


def _source_names(sources: list[Path | Document]) -> list[str]:
    """A file's stem, or `case-N`. Files with the same stem are named FOLDER/FILE."""
    stems = [each.stem if isinstance(each, Path) else f"case-{n}" for n, each in enumerate(sources, 1)]
    uses = Counter(stems)
    names = [
        f"{source.parent.name}/{source.name}" if uses[stem] > 1 and isinstance(source, Path) else stem
        for source, stem in zip(sources, stems, strict=True)
    ]
    return [unicodedata.normalize("NFC", storable(name)) for name in names]
