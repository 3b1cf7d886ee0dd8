"""What every kind of evaluator hands back."""

from typing import NamedTuple


class Grade(NamedTuple):
    value: float
    passed: bool
    findings: list[str]


class Unscored(Exception):
    """The evaluator gave no grade. The message says why."""
