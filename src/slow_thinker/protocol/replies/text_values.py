"""Any JSON value as text, for models that give an object, a number or a list where text is wanted."""

import json


def as_text(value: object, separator: str = "\n") -> str:
    """A list's items and an object's fields are set apart by `separator`, and deeper ones by semicolons."""
    if isinstance(value, dict):
        fields = ((key, as_text(each, "; ")) for key, each in value.items())
        return separator.join(f"{key}: {text}" for key, text in fields if text)
    if isinstance(value, list):
        return separator.join(filter(None, (as_text(each, "; ") for each in value)))
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value)


def is_text(value: object) -> bool:
    """Whether a value is text or lines of text, whose reading needs no note."""
    return value is None or all(
        isinstance(each, str) for each in (value if isinstance(value, list) else [value])
    )
