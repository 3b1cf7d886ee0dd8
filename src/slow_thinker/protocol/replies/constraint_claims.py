"""Which steps a reply says meet each constraint."""

from collections.abc import Sequence
from typing import Any

from slow_thinker.models.proposal import Step
from slow_thinker.protocol.replies.step_dependencies import as_list
from slow_thinker.protocol.replies.step_outline import Entry, label_of


def claims(given: object, entries: list[Entry], steps: list[Step], constraints: Sequence[str]) -> object:
    """The reply's `constraints_met`, in terms of the stored steps' numbers and the constraints' numbers.

    A small model gives it as `meets` on each step instead.
    """
    pairs = list(zip(entries, steps, strict=True))
    if given is None:
        return [
            {"constraint": _number(each, constraints), "steps": [step.number], "how": step.description}
            for entry, step in pairs
            for each in _listed(entry.fields.get("meets"))
        ] or None
    # Deepest first, so that a top-level step overwrites a subtask with the same id.
    numbers = {
        entry.label: step.number for entry, step in sorted(pairs, key=lambda pair: -len(pair[0].within))
    }

    def resolved(claim: dict[str, Any]) -> dict[str, Any]:
        labels = filter(numbers.__contains__, map(label_of, as_list(claim.get("steps"))))
        named = [numbers[label] for label in labels if label is not None]
        return claim | {"constraint": _number(claim.get("constraint"), constraints), "steps": named}

    return [resolved(each) if isinstance(each, dict) else each for each in _listed(given)]


def _listed(given: object) -> list[Any]:
    return given if isinstance(given, list) else [given] * (given is not None)


def _number(constraint: object, constraints: Sequence[str]) -> object:
    """A constraint may be named by its words, or by their start."""
    if not isinstance(constraint, str) or isinstance(label_of(constraint), int):
        return constraint
    matches = [number for number, text in enumerate(constraints, 1) if text.startswith(constraint)]
    return matches[0] if len(matches) == 1 else constraint
