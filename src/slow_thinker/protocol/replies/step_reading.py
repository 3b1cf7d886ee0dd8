"""Reading the steps of a proposal."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.models.replies import StepText
from slow_thinker.protocol.replies.extraction import Unreadable, decoded_string
from slow_thinker.protocol.replies.fields import read_fields
from slow_thinker.protocol.replies.json_spans import quoted
from slow_thinker.protocol.replies.step_dependencies import linked
from slow_thinker.protocol.replies.step_outline import FIELDS, MAX_STEPS, Entry, outline
from slow_thinker.protocol.replies.text_values import as_text

__all__ = ["MAX_STEPS", "read_steps"]

_SHOWN_STEP = re.compile(r"(?<![0-9])([0-9]{1,2})\]?\.([0-9]{1,9})")  # "2.5" is step 5 of proposal 2.


def read_steps(given: object, shown: Sequence[Proposal], notes: list[str]) -> tuple[list[Entry], list[Step]]:
    """The steps in the order written, as given and as read. What was normalised is added to `notes`."""
    if isinstance(given, str):
        given = decoded_string(given)
        notes.append("Decoded steps that were given as a string.")
    if not isinstance(given, list) or not given:
        raise Unreadable('"steps" should be a list of at least one step.')
    entries = outline(given, notes)
    numbered = zip(entries, _numbers(entries, notes), strict=True)
    steps = [_step(entry.fields, number, notes) for entry, number in numbered]
    earlier = {(str(place), str(s.number)): s.id for place, plan in enumerate(shown, 1) for s in plan.steps}
    steps = [
        step.model_copy(update={"continues": _continued(entry.fields.get("continues"), earlier)})
        for entry, step in zip(entries, steps, strict=True)
    ]
    return entries, linked(entries, steps, notes)


def _continued(given: object, earlier: Mapping[tuple[str, str], str]) -> list[str]:
    """The ids of the steps that `continues` names. Unknown ones are ignored, and lineage infers the link instead."""
    named = _SHOWN_STEP.findall(as_text(given))
    return list(dict.fromkeys(earlier[each] for each in named if each in earlier))


def _numbers(entries: list[Entry], notes: list[str]) -> list[int]:
    numbers = [entry.label for entry in entries if isinstance(entry.label, int)]
    if any(entry.within for entry in entries):
        notes.append("Made each subtask a step of its own, and numbered the steps in the order written.")
    elif len(numbers) < len(entries):
        notes.append("Numbered the steps in the order written, as their ids are not all whole numbers.")
    else:
        if any(isinstance(entry.fields["id"], str) for entry in entries):
            notes.append("Read step ids that were given as text.")
        return numbers
    return list(range(1, len(entries) + 1))


def _step(fields: dict[str, Any], number: int, notes: list[str]) -> Step:
    text, misfits = read_fields(StepText, fields, notes)
    title, description = text.pop("title", ""), text.pop("description", "")
    if not title.strip(".…"):  # Dots alone are an echo of the format's example.
        raise Unreadable(f'Step {number} has no "title". Give every step one.')
    others = {key: value for key, value in fields.items() if key not in FIELDS and as_text(value)} | misfits
    if others:
        notes.append(f"Added to a step's description its other fields: {quoted(sorted(others))}.")
        description = as_text([description, as_text(others)])
    if not description:
        notes.append(f"Step {number} has no description.")
    return Step(number=number, title=title, description=description, **text)
