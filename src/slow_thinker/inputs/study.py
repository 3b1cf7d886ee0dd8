"""Loading a study file: its settings and its cases."""

import glob
import os
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slow_thinker.inputs.case import LoadedCase, load_case
from slow_thinker.inputs.config import Layer, base_layers
from slow_thinker.inputs.documents import Document, Source, load_document, located, path_of
from slow_thinker.inputs.study_arms import Arms, label
from slow_thinker.inputs.validation import validated
from slow_thinker.models.base import storable
from slow_thinker.models.errors import InputError
from slow_thinker.models.study import MAX_STUDY_RUNS, Study


@dataclass(frozen=True)
class LoadedStudy:
    study: Study
    name: str
    cases: dict[str, LoadedCase]
    arms: Arms


def load_study_file(source: Source) -> LoadedStudy:
    document = load_document(source, "study")
    study = validated(Study, _as_meant(document.data), document.name)
    arms = Arms(study, document, _base(study, document))
    not_cases = [
        path_of(source),
        located(study.base, document.folder) if isinstance(study.base, str) else None,
    ]
    sources = _case_sources(study, document, {path.resolve() for path in not_cases if path})
    if (runs := len(sources) * len(arms.names) * study.repeats) > MAX_STUDY_RUNS:
        raise InputError(
            f"{document.name}: has {runs:,} runs, and the limit is {MAX_STUDY_RUNS:,}."
            " Use fewer cases, arms or repeats."
        )
    cases = dict(zip(_case_names(sources), map(load_case, sources), strict=True))
    return LoadedStudy(study, label(study.name, f"{document.name}: name"), cases, arms)


def _as_meant(data: dict[str, Any]) -> dict[str, Any]:
    """A key with nothing after it is left out, an empty arm changes nothing, and one item needs no list."""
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


def _case_names(sources: list[Path | Document]) -> list[str]:
    """A file's stem, or `case-N`. Namesakes get their folder's name, and if need be a number."""
    stems = [each.stem if isinstance(each, Path) else f"case-{n}" for n, each in enumerate(sources, 1)]
    uses = Counter(stems)
    names = [
        f"{source.parent.name}/{source.name}" if uses[stem] > 1 and isinstance(source, Path) else stem
        for source, stem in zip(sources, stems, strict=True)
    ]
    names = [unicodedata.normalize("NFC", storable(name)) for name in names]
    uses = Counter(names)
    return [f"{name} ({n})" if uses[name] > 1 else name for n, name in enumerate(names, 1)]
