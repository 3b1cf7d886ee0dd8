"""Cases from a CSV or JSON Lines file, one in each row."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from slow_thinker.inputs.case import LoadedCase, load_case, tidied
from slow_thinker.inputs.documents import Document, parse_json
from slow_thinker.inputs.limits import MAX_BYTES, plain
from slow_thinker.inputs.study_arms import label
from slow_thinker.inputs.validation import refusal, shown_key
from slow_thinker.models.errors import InputError
from slow_thinker.models.study import CaseColumn, Metadata, Study

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
MAX_TABLE_BYTES = 200_000_000
_DELIMITERS = ";,\t|"
_MOST_ROWS_ABOVE_HEADER = 20

Cells = dict[str, Any]


@dataclass(frozen=True)
class TableCase:
    id: str | None
    case: LoadedCase
    metadata: Metadata


def load_table(path: Path, study: Study) -> list[TableCase]:
    """Raises InputError with the line of each bad row."""
    columns = {field: _folded(study.columns.get(field, field)) for field in get_args(CaseColumn)}
    # A column that is mapped to one field is not also the field of its own name.
    mapped = {columns[field] for field in study.columns}
    columns = {field: name for field, name in columns.items() if field in study.columns or name not in mapped}
    if "task" not in columns:
        raise InputError(
            f"{path}: `columns` gives the column “task” another use. Name the task's column too."
        )
    text = _text(path, study.encoding)
    is_csv = path.suffix.lower() in (".csv", ".tsv")
    rows = _csv_rows(text, path, columns["task"]) if is_csv else _json_rows(text, path)
    cases, problems = [], []
    lines_by_id: dict[str, int] = {}
    seen: dict[str, None] = {}
    for line, cells in rows:
        where = f"{path}, line {line}"
        try:
            if isinstance(cells, InputError):
                raise cells
            seen |= dict.fromkeys(cells)
            cases.append(case := _case(cells, columns, where, path))
            if case.id and (first := lines_by_id.setdefault(case.id, line)) != line:
                raise InputError(f"{where}: has the same id as line {first}. Give each case its own.")
        except InputError as error:
            problems.append(str(error))
    for field in dict.fromkeys(("task", *study.columns)):
        if seen and columns[field] not in map(_folded, seen):
            raise _no_column(path, field, columns[field], list(seen))
    if problems:
        raise refusal(problems)
    if not cases:
        raise InputError(f"{path}: has no cases. Add a row for each task.")
    return cases


def _folded(name: str) -> str:
    return " ".join((tidied(name) or "").casefold().split())


def _no_column(path: Path, field: str, name: str, found: list[str]) -> InputError:
    listed = ", ".join(shown_key(each) for each in found[:20] if each)
    return InputError(
        f"{path}: has no column “{name}”; it has {listed}. Name the one that holds the {field} in the study"
        f" file: `columns: {{{field}: NAME}}`."
    )


def _text(path: Path, encoding: str | None) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB. Split it.")
        raw = path.read_bytes()
        return raw.decode(encoding or json.detect_encoding(raw)).removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"{path}: can't be read: {error.strerror}.") from None
    except LookupError:
        raise InputError("encoding: is not the name of a text encoding, such as cp1252.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: is not {encoding or 'UTF-8'} text. Save it as UTF-8 (“CSV UTF-8” in Excel), or"
            " name its encoding in the study file, such as `encoding: cp1252`."
        ) from None


def _json_rows(text: str, path: Path) -> Iterator[tuple[int, Cells | InputError]]:
    if text.lstrip().startswith("["):
        raise InputError(
            f"{path}, line 1: starts a JSON list. Put one object on each line, with no list around them."
        )
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        where = f"{path}, line {line}"
        try:
            if not content.strip():
                continue
            cells = parse_json(content.strip(), str(path), first_line=line)
            if not isinstance(cells, dict):
                raise InputError(f'{where}: should be one object, such as {{"task": "Plan ..."}}.')
            # Python writes a missing number as NaN, the one value that isn't equal to itself.
            yield line, plain({key: each if each == each else None for key, each in cells.items()}, where)
        except InputError as error:
            yield line, error


def _csv_rows(text: str, path: Path, task_column: str) -> Iterator[tuple[int, Cells | InputError]]:
    """A row's line is the one on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    delimiter, header_line, header = _header(text, path, task_column)
    names = [tidied(name) or f"column {number}" for number, name in enumerate(header, 1)]
    if twice := next((name for name in names if [*map(_folded, names)].count(_folded(name)) > 1), None):
        raise InputError(f"{path}, line {header_line}: two columns are named {shown_key(twice)}. Rename one.")
    width = max(number for number, name in enumerate(header, 1) if name.strip())
    for line, row in _records(text, delimiter, path):
        if line <= header_line or row == header:
            continue
        if len(row) < width or any(map(str.strip, row[len(header) :])):
            problem = f"{path}, line {line}: has {len(row)} cells, and the header has {len(header)}."
            yield (
                line,
                InputError(f"{problem} Put text that holds {delimiter!r} or a line break in double quotes."),
            )
        else:
            cells = zip(names, header, row, strict=False)
            yield line, {name: cell for name, heading, cell in cells if heading.strip() or cell.strip()}


def _header(text: str, path: Path, task_column: str) -> tuple[str, int, list[str]]:
    """The delimiter, line and cells of the first row that names the task's column. Most cells wins a tie."""
    top: list[tuple[str, int, list[str]]] = []
    for delimiter in _DELIMITERS:
        with suppress(InputError):  # Quotes make no sense with the wrong delimiter.
            for line, row in islice(_records(text, delimiter, path), _MOST_ROWS_ABOVE_HEADER):
                top.append((delimiter, line, row))
    if not text.strip():
        raise InputError(f"{path}: is empty. Give it a header with `task`, and a row for each case.")
    if named := [each for each in top if task_column in map(_folded, each[2])]:
        return max(named, key=lambda each: (-each[1], len(each[2])))
    first = max(top, key=lambda each: (-each[1], len(each[2])), default=("", 0, []))
    raise _no_column(path, "task", task_column, first[2])


def _records(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: is not valid CSV: {error}. Close each quoted cell, and double any quote in it."
        ) from None


def _case(cells: Cells, columns: Mapping[str, str], where: str, path: Path) -> TableCase:
    by_name = {_folded(name): value for name, value in cells.items()}
    given = {field: by_name[name] for field, name in columns.items() if name in by_name}
    case_id = tidied(given.pop("id", None))
    if isinstance(given.get("constraints"), str):
        given["constraints"] = _constraints(given["constraints"])
    metadata = {
        tidied(name) or "": _flat(tidied(value))
        for name, value in cells.items()
        if _folded(name) not in columns.values()
    }
    case = load_case(Document(given, where, path.parent))
    return TableCase(None if case_id is None else label(str(case_id), f"{where}: id"), case, metadata)


def _constraints(cell: str) -> Any:
    """A JSON list, or one on each line."""
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(cell), list):
            return listed
    return cell.splitlines()


def _flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
