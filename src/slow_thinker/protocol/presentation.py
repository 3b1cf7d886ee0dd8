"""Plans as other models see them: no author, no reasoning, and nothing that could pass for our own words."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.models.replies import ConstraintMet, PlanText, StepText
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.plan_checks import plan_faults

_DELIMITER = re.compile(
    r"<(?=\s{0,9}/?\s{0,9}(?:proposal|steps|task|context|constraints|attachment)\b)", re.I
)


class _Line(NamedTuple):
    """What all readers see of a step."""

    step: Step
    content: tuple[object, ...]  # What makes two steps identical.
    title: str
    description: str
    details: str
    after: list[int]


@dataclass
class ShownStep:
    number: int
    label: str  # The same for identical steps, such as "S12".
    title: str
    description: str
    details: str  # Its owner, days and so on, in one line.
    after: list[int]


@dataclass(frozen=True)
class ShownPlan:
    number: int
    steps: list[ShownStep]
    success_metrics: list[str]
    details: dict[str, str]  # All that it says besides its steps and reasoning, by title.
    faults: list[str]  # Those that the program found.
    findings: list[str] | None  # The checker's; None if it has said nothing of this plan.


@dataclass(frozen=True)
class Presentation:
    plans: list[ShownPlan]
    distinct_steps: list[ShownStep]
    references: dict[str, Step]


def as_data(text: str) -> str:
    """Text that can't close its delimiter or start a line of the listing."""
    if "<" in text:
        text = _DELIMITER.sub("‹", text)  # noqa: RUF001
    return "\n    ".join(filter(str.strip, text.splitlines()))


def details(record: StepText | PlanText) -> dict[str, str]:
    """The fields that have a title and a value, as text."""
    fields = type(record).model_fields
    return {title: _in_words(value) for name, value in record if value and (title := fields[name].title)}


def _in_words(value: object) -> str:
    if isinstance(value, ConstraintMet):
        return f"{value.constraint}) steps {', '.join(map(str, value.steps)) or 'none'}: {value.how}"
    return "; ".join(map(_in_words, value)) if isinstance(value, list) else str(value)


def opening(text: str, characters: int | None) -> str:
    if characters is None or len(text) <= characters:
        return text
    return text[:characters].rsplit(" ", 1)[0] + "…" if characters else ""


class Presenter:
    """Shows one run's plans. Each goes to many readers, so its text is prepared once."""

    def __init__(self, mask: Callable[[str], str], constraints: Sequence[str]) -> None:
        self._mask = mask
        self._constraints = constraints
        self._prepared: dict[tuple[str, int | None], list[_Line]] = {}

    def present(
        self,
        proposals: Sequence[Proposal],
        *,
        findings: Mapping[str, list[str]],
        in_brief: Collection[str] = (),
        brief_chars: int = 0,
    ) -> Presentation:
        """Steps found only in the proposals `in_brief` show just the opening of their description."""
        in_full = {
            line.content: line.description
            for proposal in proposals
            if proposal.id not in in_brief
            for line in self._lines(proposal, None)
        }
        distinct: dict[tuple[object, ...], ShownStep] = {}
        references: dict[str, Step] = {}
        plans = []
        for number, proposal in enumerate(proposals, 1):
            steps = []
            lines = self._lines(proposal, brief_chars if proposal.id in in_brief else None)
            for step, content, title, description, more, after in lines:
                label = distinct[content].label if content in distinct else f"S{len(distinct) + 1}"
                shown = ShownStep(step.number, label, title, in_full.get(content, description), more, after)
                references.setdefault(label, step)
                distinct.setdefault(content, shown)
                steps.append(shown)
            found = self._texts(findings[proposal.id]) if proposal.id in findings else None
            said = {title: as_data(self._mask(text)) for title, text in details(proposal).items()}
            faults = self._texts(plan_faults(proposal, self._constraints))
            plans.append(ShownPlan(number, steps, self._texts(proposal.success_metrics), said, faults, found))
        return Presentation(plans, list(distinct.values()), references)

    def _texts(self, texts: list[str]) -> list[str]:
        return [shown for text in texts if (shown := as_data(self._mask(text)))]

    def _lines(self, proposal: Proposal, characters: int | None) -> list[_Line]:
        if (proposal.id, characters) not in self._prepared:
            after = prerequisites(proposal.steps)
            self._prepared[proposal.id, characters] = [
                _Line(
                    step,
                    content=step.wording,
                    title=as_data(" ".join(self._mask(step.title).split())),
                    description=as_data(opening(self._mask(step.description), characters)),
                    details=as_data(" | ".join(f"{k}: {self._mask(v)}" for k, v in details(step).items())),
                    after=after[step.id],
                )
                for step in proposal.steps
            ]
        return self._prepared[proposal.id, characters]
