"""What all of the data types share."""

import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Annotated
from uuid import uuid4

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Settings(BaseModel):
    """Something that a user writes: an unknown key is a mistake."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _a_boolean_is_no_number(cls, given: object) -> object:
        for name, value in given.items() if isinstance(given, dict) else ():
            field = cls.model_fields.get(name) if isinstance(value, bool) else None
            if field and field.annotation in (int, float, int | None, float | None):
                raise ValueError(f"{name} should be a number, not true or false")
        return given


class Record(BaseModel):
    """Something that a run produced."""

    model_config = ConfigDict(frozen=True, defer_build=True)


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which databases and HTTP clients refuse."""
    is_plain = text.isascii() and "\x00" not in text  # Known without a search.
    return text if is_plain else _UNSTORABLE.sub("\ufffd", text)


def tidy(text: str) -> str:
    """Drop the whitespace that depends on the editor: line endings, and blanks at the ends of lines."""
    return "\n".join(line.rstrip() for line in storable(text).splitlines()).strip()


Text = Annotated[
    str, BeforeValidator(lambda v: storable(v) if isinstance(v, str) else v), AfterValidator(tidy)
]


def content_hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def new_id() -> str:
    return str(uuid4())


def now() -> datetime:
    return datetime.now(UTC)
