"""A study's cases, grouped by a metadata column."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from slow_thinker.inputs.validation import shown_key
from slow_thinker.models.errors import InputError
from slow_thinker.models.study import MAX_GROUPS, Metadata, StudyCase


def split_column(rows: Sequence[Metadata], given: str) -> str:
    """The column as the data spells it. Raises InputError if the results can't be split by it."""
    columns = {column.casefold(): column for row in rows for column in row}
    column = columns.get(given.strip().casefold()) or columns.get(given.casefold().removeprefix("metadata."))
    if column is None:
        known = f"Choose from {', '.join(map(shown_key, columns.values()))}."
        advice = known if columns else "Only cases from a CSV or JSON Lines file have metadata."
        raise InputError(f"The results can't be split by “{shown_key(given)}”: no case has it. {advice}")
    if (count := len({_value(row, column) for row in rows})) > MAX_GROUPS:
        raise InputError(
            f"The results can't be split by “{column}”: it has {count:,} values, and the limit is {MAX_GROUPS}."
            " Choose a column with fewer."
        )
    return column


def grouped(cases: Sequence[StudyCase], column: str) -> dict[str | None, list[StudyCase]]:
    """In natural order (2 before 10). The cases without a value come last."""
    groups: dict[str | None, list[StudyCase]] = defaultdict(list)
    for case in cases:
        groups[_value(case.metadata, column)].append(case)
    return {value: groups[value] for value in sorted(groups, key=_natural_order)}


def _value(row: Metadata, column: str) -> str | None:
    value = row.get(column)
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _natural_order(value: str | None) -> tuple[bool, list[str | float]]:
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", value or "")
    return value is None, [float(part) if place % 2 else part.casefold() for place, part in enumerate(parts)]
