"""Reading the steps of a proposal, and the dependencies among them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from slow_thinker.models.proposal import Step
from slow_thinker.protocol.extraction import RESPELLED, Unreadable, decoded_string, respelled, spelling
from slow_thinker.protocol.json_spans import quoted

MAX_STEPS = 200

_FIELDS = ("id", "title", "description", "depends_on", "keep")
_KEYS = {spelling(key): key for key in _FIELDS} | {
    "stepid": "id",
    "stepnumber": "id",
    "dependencies": "depends_on",
    "depends": "depends_on",
    "prerequisites": "depends_on",
}
_NUMBERED = re.compile(r"(?:step[ _-]?)?#?([0-9]{1,9})")
_LIKE_AN_ID = re.compile(r"[a-z]|[a-z]*+-?[0-9]++")
_NO_DEPENDENCY = ("", "none", "n/a", "null", "-")


def whole_number(value: object) -> int | None:
    """2, 2.0 and "2" are 2; `true` is not 1."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e9:
        return int(value) if value == int(value) else None
    return None


def as_list(value: object) -> list[Any]:
    """A list, also if it was given as one item, as "1, 2" or as "[1, 2]"."""
    if isinstance(value, str):
        decoded = decoded_string(value)
        return decoded if isinstance(decoded, list) else value.split(",")
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def read_steps(given: object, references: Mapping[str, Step], notes: list[str]) -> list[Step]:
    """The steps in the order written. What was normalised is added to `notes`."""
    if isinstance(given, str):
        given = decoded_string(given)
        notes.append("Decoded steps that were given as a string.")
    if not isinstance(given, list) or not given:
        raise Unreadable('"steps" should be a list of at least one step.')
    if len(given) > MAX_STEPS:
        raise Unreadable(f"The plan has {len(given)} steps. Give at most {MAX_STEPS}.")
    entries = [_entry(each, place, notes) for place, each in enumerate(given, 1)]
    labels = _labels(entries)
    numbers = [label for label in labels if isinstance(label, int)]
    if len(numbers) < len(labels):
        numbers = list(range(1, len(labels) + 1))
        notes.append("Numbered the steps in the order written, as their ids are not all whole numbers.")
    elif any(isinstance(entry["id"], str) for entry in entries):
        notes.append("Read step ids that were given as text.")
    steps = [_step(entry, number, references, notes) for entry, number in zip(entries, numbers, strict=True)]

    # A dependency may name a step by its id or, failing that, by its title or by the reference that it keeps.
    named: defaultdict[int | str | None, set[int]] = defaultdict(set)
    for entry, step in zip(entries, steps, strict=True):
        for name in (step.title, entry.get("keep")):
            if isinstance(label := _label(name), str):
                named[label].add(step.number)
    named.update(
        {label: {number} for label, number in zip(labels, numbers, strict=True) if label is not None}
    )
    needs = {
        number: _dependencies(entry, number, named, notes)
        for entry, number in zip(entries, numbers, strict=True)
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " -> ".join(map(str, error.args[1]))
        raise Unreadable(f"Steps {circle} depend on each other in a circle. Remove a dependency.") from None
    ids = {step.number: step.id for step in steps}
    return [step.model_copy(update={"depends_on": [ids[n] for n in needs[step.number]]}) for step in steps]


def _entry(given: object, place: int, notes: list[str]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise Unreadable(
            f'Item {place} of "steps" should be an object with an id, a title and a description.'
        )
    entry = respelled(given, _KEYS)
    if entry.keys() != given.keys():
        notes.append(RESPELLED)
    if extra := sorted(entry.keys() - _FIELDS):
        notes.append(f"Left out fields that a step doesn't have: {quoted(extra)}.")
    return entry


def _label(value: object) -> int | str | None:
    """What a step is called, in a form that is the same for 2, "2" and "Step 2"."""
    if isinstance(value, str):
        text = value.strip(" \n[]*").lower()
        return int(match[1]) if (match := _NUMBERED.fullmatch(text)) else text or None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    number = whole_number(value)
    return str(value) if number is None else number


def _labels(entries: list[dict[str, Any]]) -> list[int | str | None]:
    labels = [_label(entry.get("id")) for entry in entries]
    # Without ids, nobody can tell whether a dependency counts from 0 or from 1.
    if None in labels and any(entry.get("depends_on") not in (None, []) for entry in entries):
        raise Unreadable(f'Item {labels.index(None) + 1} of "steps" has no usable "id". Number every step.')
    for place, label in enumerate(labels):
        if label is not None and label in labels[:place]:
            raise Unreadable(f"Two steps have the id {quoted(label)}. Give each step its own.")
    return labels


def _step(entry: dict[str, Any], number: int, references: Mapping[str, Step], notes: list[str]) -> Step:
    title, description = (_text(entry, key, number) for key in ("title", "description"))
    if (keep := entry.get("keep")) not in (None, ""):
        kept = references.get(keep.strip(" []").upper()) if isinstance(keep, str) else None
        if kept is None:
            raise Unreadable(
                f"Step {number} keeps {quoted(keep)}, which is not a step that was shown. "
                "Name one that was, or write the step out."
            )
        # A prompt may show only the start of a description, and a model may echo that.
        if not (kept.title.startswith(title) and kept.description.startswith(description.rstrip(" .…"))):
            raise Unreadable(f"Step {number} both keeps {quoted(keep)} and rewrites it. Do one or the other.")
        return Step(number=number, title=kept.title, description=kept.description, parent_id=kept.id)
    if not title.strip(".…"):  # Dots alone are an echo of the format's example.
        raise Unreadable(f'Step {number} has no "title". Give every step one.')
    if not description:
        notes.append(f"Step {number} has no description.")
    return Step(number=number, title=title, description=description)


def _text(entry: dict[str, Any], key: str, number: int) -> str:
    given = entry.get(key)
    lines = given if isinstance(given, list) else ["" if given is None else given]
    if not all(isinstance(line, str) for line in lines):
        raise Unreadable(f'The "{key}" of step {number} should be text.')
    return "\n".join(lines).strip()


def _dependencies(
    entry: dict[str, Any], number: int, named: Mapping[int | str | None, set[int]], notes: list[str]
) -> list[int]:
    given = entry.get("depends_on")
    needs: dict[int, None] = {}
    dangling = []
    for each in as_list(given):
        label = _label(each)
        found = named.get(label, set())
        if len(found) == 1:
            needs[min(found)] = None
        elif each is None or (isinstance(each, str) and each.strip().lower() in _NO_DEPENDENCY):
            continue
        elif found or label is None or (isinstance(label, str) and not _LIKE_AN_ID.fullmatch(label)):
            # "1-3" or "all" means something, so dropping it would change the plan.
            raise Unreadable(f"Step {number} depends on {quoted(each)}. Give a list of step ids.")
        else:
            dangling.append(each)
    if dangling:
        notes.append(f"Dropped step {number}'s dependency on {quoted(dangling)}: there is no such step.")
    elif given is None:
        notes.append('Took a step without "depends_on" to depend on nothing.')
    elif given != list(needs):
        notes.append(f"Read step {number}'s dependencies {quoted(given)} as {quoted(list(needs))}.")
    if number in needs:
        del needs[number]
        notes.append(f"Dropped step {number}'s dependency on itself.")
    return list(needs)
