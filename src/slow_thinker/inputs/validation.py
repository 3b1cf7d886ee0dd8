"""Checking a document against its type, with errors that name the field and never quote its value."""

import copy
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from slow_thinker.models.case import Case
from slow_thinker.models.config import RETIRED, Config
from slow_thinker.models.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]

_MOST_SHOWN = 10
_KEY_FIELDS = ("apikey", "key", "token", "apitoken", "secret")
_MAPPING = "should be a mapping of keys to values"
_PHRASES = {
    "missing": "is missing",
    "string_type": "should be text; put it in quotes",
    "list_type": "should be a list",
    "tuple_type": "should be a list",
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "model_attributes_type": _MAPPING,
    "int_parsing": "should be a whole number, in digits alone",
    "float_parsing": "should be a number such as 2.5, with a point and no unit",
    "bool_parsing": "should be true or false",
    "union_tag_not_found": "needs a `type`",
    # Pydantic's own message quotes the value.
    "union_tag_invalid": "its `type` should be one of {expected_tags}",
    "too_short": "has too few items; give at least {min_length}",
    "too_long": "has too many items; give at most {max_length}",
}


def validated(model_class: type[Model], data: object, name: str) -> Model:
    model, problems = examine(model_class, data)
    if model is None:
        raise refusal([f"{name}: {problem}" for problem in problems])
    return model


def refusal(lines: list[str]) -> InputError:
    more = [f"... and {len(lines) - _MOST_SHOWN} more."] if len(lines) > _MOST_SHOWN else []
    return InputError("\n".join(lines[:_MOST_SHOWN] + more))


def examine(model_class: type[Model], data: object) -> tuple[Model | None, list[str]]:
    """The model, or else what is wrong. A number where text is meant, as in `title: 2027`, is that text."""
    try:
        return model_class.model_validate(data), []
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
    numbers = [e for e in errors if e["type"] == "string_type" and type(e["input"]) in (int, float)]
    mended = copy.deepcopy(data)
    if sum(_write_as_text(mended, _follow(model_class, error["loc"])[0]) for error in numbers):
        return examine(model_class, mended)
    return None, [_problem(model_class, error, place < _MOST_SHOWN) for place, error in enumerate(errors)]


def _write_as_text(data: Any, location: Location) -> bool:
    try:
        for part in location[:-1]:
            data = data[part]
        data[location[-1]] = str(data[location[-1]])
    except (LookupError, TypeError):
        return False  # The location names a member of a union, not a place in the data.
    return True


def shown_key(key: str | int) -> str:
    """A key for a message, unless it may be a secret that was pasted in the wrong place."""
    text = str(key)
    secret = len(text) > 40 or re.match(r"(?:sk|key|gsk|hf|xai)[-_]\S{8}|AIza", text)
    secret = secret or (len(text) > 19 and re.search(r"[0-9]", text)) or re.search(r"[:=]\s*\S", text)
    return "(a key not shown)" if secret or not text.isprintable() else text


def dotted(location: Location) -> str:
    return ".".join(map(shown_key, location))


def _problem(model_class: type[BaseModel], error: ErrorDetails, suggest: bool) -> str:
    location, owner = _follow(model_class, error["loc"])
    kind = error["type"]
    if kind == "extra_forbidden":
        said = "is not a known key" + (_advice(str(location[-1]), owner) if suggest and owner else "")
    elif error["input"] is None and kind.endswith("_type"):
        said = "has no value; give it one, or leave it out"
    elif kind in _PHRASES:
        said = _PHRASES[kind].format_map(error.get("ctx", {}))
    else:
        said = re.sub(r"^(?:Value error,|Input|String) ", "", error["msg"])
    sentence = said if said.endswith("?") else f"{said}."
    return f"{dotted(location)}: {sentence}" if location else sentence


def _follow(model_class: type[BaseModel], location: Location) -> tuple[Location, type[BaseModel] | None]:
    """An error's location without the tags of unions, and the type that holds its last part."""
    path: list[str | int] = []
    owner = None
    models = [model_class]
    for part in location:
        if len(models) > 1 and isinstance(part, str):
            models = [each for each in models if part in get_args(each.model_fields["type"].annotation)]
            continue
        if part == "[key]" and path:  # The key before it is at fault, not its value.
            break
        path.append(part)
        owner = models[0] if models else None
        if owner and isinstance(part, str) and part in owner.model_fields:
            models = list(_models_in(owner.model_fields[part].annotation))
    return path, owner


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _advice(key: str, owner: type[BaseModel]) -> str:
    if re.sub("[-_]", "", key.lower()) in _KEY_FIELDS or key.lower().endswith("_api_key"):
        return "; a file holds no keys. Put the key in .env, and its variable's name in api_key_env"
    if owner is Case and key in Config.model_fields:
        return " of a case; put it under `config`, or give this file as --base"
    fields = {name: field for name, field in owner.model_fields.items() if name not in RETIRED}
    for name, field in fields.items():
        if [key in each.model_fields for each in _models_in(field.annotation)] == [True]:
            return f" here; it belongs under `{name}`"
    if nearest := get_close_matches(key.lower()[:100], fields, n=1):
        return f". Did you mean `{nearest[0]}`?"
    return f". The keys here are {', '.join(fields)}"
