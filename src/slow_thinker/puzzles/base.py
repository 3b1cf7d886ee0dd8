"""What the generated tasks share: how a step is read, and how partial credit is given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import Annotated, Self, TypeVar

from pydantic import Field

from slow_thinker.models.base import Settings
from slow_thinker.models.grade import Grade
from slow_thinker.models.proposal import Step

Action = TypeVar("Action")
Name = Annotated[str, Field(pattern=r"^[A-Za-z]{2,30}$")]

EASY = 3  # Up to this difficulty, a task suits a very small model.
MAX_READ_CHARS = 1000
_NOT_AN_ORDER = re.compile(r"\b(not|never|cannot|skip|omit|avoid|cancel|or)\b|n['\u2019]t\b")


class Puzzle(Settings, ABC):
    """A task's data. Its optimum is worked out from the data, never stored."""

    @classmethod
    @abstractmethod
    def draw(cls, random: Random, difficulty: int) -> Self:
        """A random instance."""

    @property
    @abstractmethod
    def optimum(self) -> int:
        """What the best plan achieves."""

    @abstractmethod
    def task(self) -> str:
        """The text that models read, for an instance made by `draw`."""

    @abstractmethod
    def copied_titles(self) -> list[str]:
        """The step titles of a naive plan that just copies the task's list."""

    @abstractmethod
    def grade(self, steps: Sequence[Step]) -> Grade:
        """Follow the steps, and give credit for what they achieve."""

    def credit(self, achieved: int, faults: int, findings: list[str]) -> Grade:
        """Each faulty step weighs as much as a missed goal, so trying everything doesn't pay."""
        value = achieved / (self.optimum + faults)
        return Grade(value, value == 1, [] if value == 1 else findings)


def read(step: Step, parse: Callable[[str], Action | None]) -> Action | None:
    """The one action in the title or, failing that, in the title and description together."""
    for text in (step.title.lower(), f"{step.title}. {step.description}".lower()):
        if len(text) > MAX_READ_CHARS or _NOT_AN_ORDER.search(text):
            return None
        if (action := parse(text)) is not None:
            return action
    return None


def only_name(text: str, names: Iterable[str]) -> str | None:
    words = set(re.findall("[a-z]+", text))
    named = [name for name in names if name.lower() in words]
    return named[0] if len(named) == 1 else None


def require_distinct(names: Sequence[str]) -> None:
    if len({name.lower() for name in names}) < len(names):
        raise ValueError("a name is used twice")


def steps_titled(titles: Iterable[str]) -> list[Step]:
    return [Step(number=number, title=title, description="") for number, title in enumerate(titles, 1)]
