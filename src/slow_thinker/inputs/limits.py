"""The limits on input, and the check that holds any document to them."""

import math
from collections.abc import Mapping
from datetime import date
from pathlib import PurePath
from typing import Any

from slow_thinker.models.errors import InputError

MAX_BYTES = 5_000_000
MAX_DEPTH = 50
MAX_VALUES = 100_000


class Allowance:
    """Counts a document's values as they are met, so that an oversized one is refused early."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._values = self._characters = 0

    def spend(self, depth: int, values: int = 1, characters: int = 0) -> None:
        self._values += values
        self._characters += characters
        if depth > MAX_DEPTH:
            raise too_deep(self._name)
        if self._values > MAX_VALUES:
            raise InputError(
                f"{self._name}: holds more than {MAX_VALUES:,} values, counting aliases. Shorten it."
            )
        if self._characters > MAX_BYTES:
            raise too_large(self._name)


def too_large(name: str) -> InputError:
    return InputError(f"{name}: is larger than the limit of {MAX_BYTES // 1_000_000} MB. Shorten it.")


def too_deep(name: str) -> InputError:
    return InputError(f"{name}: is nested more than {MAX_DEPTH} levels deep. Flatten it.")


def plain(data: object, name: str) -> Any:
    """A copy that holds only JSON's types, shares no parts and is within the limits."""
    allowance = Allowance(name)

    def copy(value: object, depth: int) -> Any:
        allowance.spend(depth, characters=len(value) if isinstance(value, str) else 0)
        if isinstance(value, Mapping):
            allowance.spend(depth, values=0, characters=sum(len(str(key)) for key in value))
            return {str(key): copy(each, depth + 1) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [copy(each, depth + 1) for each in value]
        if isinstance(value, PurePath | date) or (isinstance(value, float) and not math.isfinite(value)):
            return str(value)
        if value is None or isinstance(value, str | int | float):
            return value
        raise InputError(f"{name}: holds a {type(value).__name__}. Use text, numbers, lists and mappings.")

    return copy(data, 0)
