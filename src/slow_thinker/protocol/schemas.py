"""The JSON Schemas that answers are requested in."""

from collections.abc import Sequence
from typing import Any

from slow_thinker.models.config import VotingRule

Schema = dict[str, Any]

SMALL_MODEL_STEPS = range(3, 6)
TEXT: Schema = {"type": "string"}
_UNWRITABLE = r'"\\\x00-\x1f'  # What JSON would have to escape.
_INTEGER: Schema = {"type": "integer"}


def object_of(**properties: Schema) -> Schema:
    """Closed, with every property required, as strict structured output demands."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def list_of(items: Schema, **bounds: int) -> Schema:
    return {"type": "array", "items": items, **bounds}


def place_among(count: int) -> Schema:
    return {"type": "integer", "enum": list(range(1, count + 1))}


def text_up_to(characters: int) -> Schema:
    """For a small model, which may never stop, or copy the prompt's "...". The cap cuts mid-word: keep it loose."""
    return {"type": "string", "pattern": rf"^[^ .{_UNWRITABLE}][^{_UNWRITABLE}]{{0,{characters}}}$"}


def sentence_up_to(characters: int) -> Schema:
    """Ends at its first full stop that no digit follows, which spares a small model's rambling."""
    return {"type": "string", "pattern": rf"^([^.{_UNWRITABLE}]|\.[0-9]){{1,{characters}}}\.$"}


def proposal_schema(references: Sequence[str], *, small: bool) -> Schema:
    """`references` are the labels of steps that may be kept."""
    complexity = {"type": "string", "enum": ["low", "medium", "high"]}
    if not small:
        step = _step(_INTEGER, TEXT, TEXT, list_of(_INTEGER), TEXT if references else None)
        return object_of(
            reasoning=TEXT,
            steps=list_of(step),
            success_metrics=list_of(TEXT),
            estimated_complexity=complexity,
        )
    # A small model makes steps depend on themselves unless each may name only earlier ones.
    steps = {
        f"step{number}": _step(
            {"const": number},
            text_up_to(80),
            sentence_up_to(200),
            list_of(place_among(number - 1), maxItems=min(number - 1, 3)) if number > 1 else {"const": []},
            {"enum": list(references)} if references else None,
        )
        for number in range(1, SMALL_MODEL_STEPS.stop)
    }
    in_order = [{"$ref": f"#/$defs/{name}"} for name in steps]
    lengths = [
        {"type": "array", "prefixItems": in_order[:length], "minItems": length, "maxItems": length}
        for length in SMALL_MODEL_STEPS
    ]
    return object_of(
        reasoning=sentence_up_to(300),
        steps={"anyOf": lengths},
        success_metrics=list_of(text_up_to(120), minItems=1, maxItems=2),
        estimated_complexity=complexity,
    ) | {"$defs": steps}


def _step(
    number: Schema, title: Schema, description: Schema, depends_on: Schema, keep: Schema | None
) -> Schema:
    written = object_of(id=number, title=title, description=description, depends_on=depends_on)
    return {"anyOf": [written, object_of(id=number, keep=keep, depends_on=depends_on)]} if keep else written


def vote_schema(rule: VotingRule, count: int, *, small: bool) -> Schema:
    justification = sentence_up_to(400) if small else TEXT
    place = place_among(count)
    if rule == "plurality":
        return object_of(justification=justification, choice=place)
    fewest = 1 if rule == "approval" else count
    places = list_of(place, minItems=fewest, maxItems=count) if small else list_of(place)
    return object_of(justification=justification, **{"approved" if rule == "approval" else "ranking": places})
