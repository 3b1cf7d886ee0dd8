"""A PDDL task: reading each step as an action, and grading the plan."""

import re
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from slow_thinker.models.base import Settings
from slow_thinker.models.grade import Grade, Unscored
from slow_thinker.models.proposal import Step
from slow_thinker.puzzles.base import read

if TYPE_CHECKING:
    from slow_thinker.puzzles.pddl_simulator import Simulator

Action = tuple[str, ...]  # Its name, then its objects.

_NAME = re.compile(r"\w[\w-]*")
_NUMBERING = re.compile(r"^\W*(step\s*)?\d+")
_IN_BRACKETS = re.compile(r"\(([^()]*)\)")
_HYPHENS = str.maketrans("\u2010\u2011\u2013", "---")


class Pddl(Settings):
    kind: Literal["pddl"] = "pddl"
    domain: str
    problem: str
    optimal_length: int | None = Field(default=None, ge=1)
    show: bool = Field(default=True, strict=True)  # Applied when the case is loaded.

    @cached_property
    def simulator(self) -> "Simulator":
        if not find_spec("unified_planning"):
            raise Unscored(
                "PDDL needs unified-planning, which isn't installed. Install Slow Thinker again with its `pddl`"
                " extra: in its source folder, give pip or uv '.[pddl]' in place of '.'."
            )
        from slow_thinker.puzzles.pddl_simulator import Simulator

        return Simulator(self.domain, self.problem)

    def grade(self, steps: Sequence[Step]) -> Grade:
        """An invalid plan scores 0. Nothing after its first faulty step is judged."""
        actions = []
        for step in steps:
            if (action := self._action(step)) is None:
                break
            actions.append(action)
        outcome = self.simulator.follow(actions)
        if outcome.refusal:
            number, action = steps[outcome.done].number, actions[outcome.done]
            findings = [f"Step {number}, {_written(action)}, can't be done: {outcome.refusal}."]
        elif len(actions) < len(steps):
            forms = ", ".join(_written((name, *each)) for name, each in self.simulator.parameters.items())
            findings = [
                f"Step {steps[len(actions)].number}: the title must be one action with its objects: {forms}."
            ]
        else:
            findings = [f"The goal {goal} isn't met at the end." for goal in outcome.unmet_goals]
        if findings:
            return Grade(0, False, findings)
        if self.optimal_length and len(steps) > self.optimal_length:
            return Grade(
                self.optimal_length / len(steps), False, ["The goal is reached, but fewer actions can do it."]
            )
        return Grade(1, True, [])

    def _action(self, step: Step) -> Action | None:
        # An exact title comes first, since `read` refuses words such as "cancel", which may be names here.
        title = _NUMBERING.sub("", step.title.lower())
        exact = _names(title)
        if exact and self._fits(exact) and self.simulator.objects.issuperset(exact[1:]):
            return exact
        return read(step, self._action_in)

    def _action_in(self, text: str) -> Action | None:
        """An action in brackets is taken as written, and the simulator says what is wrong with it."""
        bracketed = {_names(each) for each in _IN_BRACKETS.findall(text)}
        if written := {each for each in bracketed if each and each[0] in self.simulator.parameters}:
            return written.pop() if len(written) == 1 else None
        return self._action_in_words(" ".join(_names(text)))

    def _action_in_words(self, text: str) -> Action | None:
        """Such as "pick up block b1": one action's name, and as many objects as it takes."""
        found = []
        for name in sorted(self.simulator.parameters, key=len, reverse=True):  # "move-up" before "move".
            spelled = re.sub("[-_]", "[-_ ]?", name)
            text, count = re.subn(rf"(?<!\S){spelled}(?!\S)", "", text)
            found += [name] * count
        action = (*found, *(word for word in text.split() if word in self.simulator.objects))
        return action if len(found) == 1 and self._fits(action) else None

    def _fits(self, action: Action) -> bool:
        parameters = self.simulator.parameters.get(action[0])
        return parameters is not None and len(parameters) == len(action) - 1


def _names(text: str) -> Action:
    return tuple(_NAME.findall(text.translate(_HYPHENS)))


def _written(action: Action) -> str:
    return f"({' '.join(action)})"
