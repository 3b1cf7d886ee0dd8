"""Building blocks of the JSON Schemas that answers are requested in."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
_UNWRITABLE = r'"\\\x00-\x1f'  # What JSON would have to escape.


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
