"""Plans as other models see them: no author, no reasoning, and nothing that could pass for our own words."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol.labels import prerequisites

_DELIMITER = re.compile(
    r"<(?=\s{0,9}/?\s{0,9}(?:proposal|steps|task|context|constraints|attachment)\b)", re.I
)


@dataclass(frozen=True)
class ShownStep:
    number: int
    label: str  # The same for identical steps, such as "S12".
    title: str
    description: str
    after: list[int]


@dataclass(frozen=True)
class ShownPlan:
    number: int
    steps: list[ShownStep]
    success_metrics: list[str]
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


def opening(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    return text[:characters].rsplit(" ", 1)[0] + "…" if characters else ""


def present(
    proposals: Sequence[Proposal],
    mask: Callable[[str], str],
    *,
    findings: Mapping[str, list[str]],
    in_brief: Collection[str] = (),
    brief_chars: int = 0,
) -> Presentation:
    """Steps found only in the proposals `in_brief` show just the opening of their description."""
    in_full = {(s.title, s.description) for each in proposals if each.id not in in_brief for s in each.steps}
    labels: dict[tuple[str, str], str] = {}
    references: dict[str, Step] = {}
    distinct: dict[str, ShownStep] = {}
    plans = []
    for number, proposal in enumerate(proposals, 1):
        after = prerequisites(proposal.steps)
        steps = []
        for step in proposal.steps:
            content = (step.title, step.description)
            label = labels.setdefault(content, f"S{len(labels) + 1}")
            description = mask(step.description)
            shown = ShownStep(
                number=step.number,
                label=label,
                title=as_data(" ".join(mask(step.title).split())),
                description=as_data(description if content in in_full else opening(description, brief_chars)),
                after=after[step.id],
            )
            references.setdefault(label, step)
            distinct.setdefault(label, shown)
            steps.append(shown)
        found = findings.get(proposal.id)
        metrics = [as_data(mask(metric)) for metric in proposal.success_metrics]
        plans.append(
            ShownPlan(number, steps, metrics, None if found is None else [as_data(mask(f)) for f in found])
        )
    return Presentation(plans, list(distinct.values()), references)
