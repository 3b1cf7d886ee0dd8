"""Reading a reply's fields by their types in models/replies.py. Each is optional, and may be loosely written."""

import re
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from slow_thinker.protocol.replies.extraction import respelled, spelling
from slow_thinker.protocol.replies.json_spans import quoted
from slow_thinker.protocol.replies.text_values import as_text, is_text

_LABELLED_NUMBER = re.compile(r"(?:day|step|proposal|plan|constraint)?[ #\[]*([0-9]{1,9})\]?", re.IGNORECASE)
_NOTHING = ("", "none", "null", "n/a")


def read_fields(
    model: type[BaseModel], given: dict[str, Any], notes: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Two dicts: the values that validate against the model's fields, and the raw values that don't."""
    given = respelled(given, {spelling(name): name for name in model.model_fields})
    values, misfits = {}, {}
    for name, field in model.model_fields.items():
        if (value := given.get(name)) is None:
            continue
        try:
            values[name] = _validator(model, name).validate_python(_coerced(field.annotation, value, notes))
        except ValidationError:
            misfits[name] = value
        else:
            if bare(field.annotation) in (str, list[str]) and not is_text(value):
                notes.append(f'Read "{name}" as text.')
    return values, misfits


def read_known_fields(model: type[BaseModel], given: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    values, misfits = read_fields(model, given, notes)
    notes += [f'Left out "{name}", which can\'t be {quoted(value)}.' for name, value in misfits.items()]
    return values


def read_items(model: type[BaseModel], given: object, notes: list[str]) -> list[dict[str, Any]]:
    """Those of a list's items that have the model's required fields."""
    required = {name for name, field in model.model_fields.items() if field.is_required()}
    items = []
    for each in given if isinstance(given, list) else [given] * (given is not None):
        values = read_known_fields(model, each, notes) if isinstance(each, dict) else {}
        if required <= values.keys():
            items.append(values)
        else:
            notes.append(f"Left out {quoted(each)}, which needs {' and '.join(sorted(required))}.")
    return items


def bare(annotation: Any) -> Any:
    """A type without its `| None` and its annotations."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return bare(get_args(annotation)[0])
    return annotation


@cache
def _validator(model: type[BaseModel], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(model.model_fields[name].rebuild_annotation())


def _coerced(annotation: Any, value: Any, notes: list[str]) -> Any:
    kind = bare(annotation)
    if NoneType in get_args(annotation) and isinstance(value, str) and value.strip(" .").lower() in _NOTHING:
        return None
    if kind is str:
        return None if value is False and NoneType in get_args(annotation) else as_text(value)
    if kind is bool:
        return value
    if kind is int:
        match = _LABELLED_NUMBER.fullmatch(value.strip()) if isinstance(value, str) else None
        return int(match[1]) if match else str(value) if isinstance(value, bool) else value
    if get_origin(kind) is Literal:
        return value.strip(" *.").lower() if isinstance(value, str) else value
    [item] = get_args(kind)
    if issubclass(item, BaseModel):
        return read_items(item, value, notes)
    items = value if isinstance(value, list) else [value]
    if item is str:
        return [text for each in items if (text := as_text(each, "; "))]
    return [_coerced(item, each, notes) for each in items]
