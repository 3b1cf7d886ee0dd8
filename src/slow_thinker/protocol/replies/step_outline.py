"""The steps of a reply as one list, in the order written, with each subtask after the step that holds it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from slow_thinker.models.replies import StepReply
from slow_thinker.protocol.replies.extraction import RESPELLED, Unreadable, respelled, spelling
from slow_thinker.protocol.replies.json_spans import quoted

MAX_STEPS = 200
FIELDS = (*StepReply.model_fields, "meets")

_DEPENDENCY_KEYS = (
    *("dependencies", "dependency", "depends", "deps", "dependsonsteps", "dependsonids", "dependenton"),
    *("prerequisites", "prerequisite", "prereqs", "predecessors", "blockedby"),
)
_KEYS = (
    {spelling(key): key for key in FIELDS}
    | dict.fromkeys(("stepid", "stepnumber"), "id")
    | dict.fromkeys(_DEPENDENCY_KEYS, "depends_on")
)
# Ambiguous aliases, used only if the step lacks the field itself.
_STAND_INS = {
    "id": ("step", "phase", "number", "taskid", "subtaskid", "phaseid"),
    "title": ("name", "task", "action", "step", "phasename", "phase"),
    "depends_on": ("after", "requires", "needs"),
}
_SUBTASK_KEYS = ("subtasks", "substeps", "steps", "tasks", "phases", "children", "actions", "activities")
_NUMBERED = re.compile(r"(?:step[ _-]?)?#?([0-9]{1,9})")

Label = int | str


@dataclass(frozen=True)
class Entry:
    fields: dict[str, Any]
    label: Label | None
    within: tuple[int, ...]  # The positions of the entries that hold it, outermost first.


def whole_number(value: object) -> int | None:
    """2, 2.0 and "2" are 2; `true` is not 1."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e9:
        return int(value) if value == int(value) else None
    return None


def label_of(value: object) -> Label | None:
    """What a step is called, in a form that is the same for 2, "2" and "Step 2"."""
    if isinstance(value, str):
        text = value.strip(" \n[]*").lower()
        return int(match[1]) if (match := _NUMBERED.fullmatch(text)) else text or None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    number = whole_number(value)
    return str(value) if number is None else number


def looks_like_a_step(value: object) -> bool:
    names = {"title", *_STAND_INS["title"]}
    return isinstance(value, dict) and not names.isdisjoint(map(spelling, value))


def outline(given: list[Any], notes: list[str]) -> list[Entry]:
    entries: list[Entry] = []

    def add(items: list[Any], within: tuple[int, ...]) -> None:
        if len(entries) + len(items) > MAX_STEPS:
            raise Unreadable(f"The plan has too many steps. Give at most {MAX_STEPS}, subtasks included.")
        siblings = [_fields(each, place, notes) for place, each in enumerate(items, 1)]
        for fields, label in zip(siblings, _labels(siblings), strict=True):
            subtasks = [each for key in list(_subtask_keys(fields)) for each in fields.pop(key)]
            if within and "title" not in fields:
                fields["title"] = fields.pop("description", None)
            entries.append(Entry(fields, label, within))
            add(subtasks, (*within, len(entries) - 1))

    add(given, ())
    return entries


def _fields(given: object, place: int, notes: list[str]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise Unreadable(
            f'Item {place} of "steps" should be an object with an id, a title and a description.'
        )
    fields = respelled(given, _KEYS)
    spelled = {spelling(key): key for key in fields}
    for field, stand_ins in _STAND_INS.items():
        for key in filter(None, map(spelled.get, stand_ins)):
            if key in fields and field not in fields and (field != "id" or _is_an_id(fields[key])):
                fields[field] = fields.pop(key)
    if fields.keys() != given.keys():
        notes.append(RESPELLED)
    return fields


def _is_an_id(value: object) -> bool:
    return bool(re.fullmatch(r"[a-z]?[0-9][0-9.]*[a-z]?", str(label_of(value))))


def _subtask_keys(fields: dict[str, Any]) -> Iterator[str]:
    """Subtasks with no ids and no dependencies are only a list, which stays in their step's text."""
    for key, value in fields.items():
        if key in FIELDS or not isinstance(value, list):
            continue
        inner = {_KEYS.get(spelling(name)) for each in value if isinstance(each, dict) for name in each}
        is_outline = spelling(key) in _SUBTASK_KEYS and all(isinstance(each, dict) for each in value)
        if "depends_on" in inner or (is_outline and any("id" in _fields(each, 0, []) for each in value)):
            yield key


def _labels(siblings: list[dict[str, Any]]) -> list[Label | None]:
    labels = [label_of(fields.get("id")) for fields in siblings]
    # Without ids, nobody can tell whether a dependency counts from 0 or from 1.
    if None in labels and any(fields.get("depends_on") not in (None, []) for fields in siblings):
        raise Unreadable(f'Item {labels.index(None) + 1} of "steps" has no usable "id". Number every step.')
    for place, label in enumerate(labels):
        if label is not None and label in labels[:place]:
            raise Unreadable(f"Two steps have the id {quoted(label)}. Give each step its own.")
    return labels
