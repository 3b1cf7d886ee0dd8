"""Plans and votes as other models see them: no author, no reasoning, and nothing that could pass for our words."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from slow_thinker.models.proposal import Flaw, Proposal, Vote
from slow_thinker.models.replies import ConstraintMet, PlanText, StepText
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.plan_checks import plan_faults

_DELIMITER = re.compile(
    r"<(?=\s{0,9}/?\s{0,9}(?:proposal|steps|task|context|constraints|attachment|vote|flaws|reasoning)\b)",
    re.I,
)
_MENTION = re.compile(r"\[#([0-9]{1,2})\]")


@dataclass(frozen=True)
class ShownStep:
    number: int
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
class ShownVote:
    justification: str
    key: str  # This voter's numbers, as the reader's. Empty if the text has none left to translate.
    other_flaws: list[str]  # Those of the plans that lost.


def as_data(text: str) -> str:
    """Text that can't close its delimiter or start a line of the listing."""
    return "\n    ".join(filter(str.strip, _DELIMITER.sub("‹", text).splitlines()))  # noqa: RUF001


def as_attachment(text: str) -> str:
    """Unchanged, but that it can't close its tag."""
    return re.sub(r"<(?=\s{0,9}/\s{0,9}attachment\b)", "‹", text, flags=re.I)  # noqa: RUF001


def without_mentions(text: str, own_number: int) -> str:
    """For a reader who sees only the plan that the text is about."""
    return _MENTION.sub(lambda match: "this plan" if int(match[1]) == own_number else "another plan", text)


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
    """Shows one run's plans. Each goes to many readers, so it is prepared once."""

    def __init__(self, mask: Callable[[str], str], constraints: Sequence[str]) -> None:
        self._mask = mask
        self._constraints = constraints
        self._prepared: dict[tuple[str, int | None], ShownPlan] = {}

    def plans(
        self,
        proposals: Sequence[Proposal],
        findings: Mapping[str, list[str]] | None = None,
        description_chars: int | None = None,
    ) -> list[ShownPlan]:
        """`description_chars` cuts every step's description, for an analyst whose context is too small."""
        return [
            replace(
                self._plan(proposal, description_chars),
                number=number,
                findings=self._texts(findings[proposal.id]) if findings and proposal.id in findings else None,
            )
            for number, proposal in enumerate(proposals, 1)
        ]

    def vote(self, vote: Vote, shown: Sequence[str]) -> ShownVote:
        """For a reader who sees the plans in the order `shown`, the winner first."""
        key = ", ".join(f"its {n} is [#{shown.index(each) + 1}]" for n, each in enumerate(vote.shown, 1))
        needs_key = vote.shown != list(shown) and not _MENTION.search(vote.justification)
        return ShownVote(
            self._renumbered(vote.justification, vote, shown),
            key if needs_key else "",
            [
                f"[#{shown.index(flaw.proposal_id) + 1}]: {self._renumbered(flaw.fault, vote, shown)}"
                for flaw in vote.flaws
                if flaw.proposal_id != shown[0]
            ],
        )

    def flaw(self, vote: Vote, flaw: Flaw, shown: Sequence[str]) -> str:
        steps = f" (steps {', '.join(map(str, flaw.steps))})" if flaw.steps else ""
        fix = f" Suggested fix: {flaw.fix}" if flaw.fix else ""
        return self._renumbered(f"{flaw.fault}{steps}{fix}", vote, shown)

    def _renumbered(self, text: str, vote: Vote, shown: Sequence[str]) -> str:
        numbers = {str(n): f"[#{shown.index(each) + 1}]" for n, each in enumerate(vote.shown, 1)}
        return self.text(_MENTION.sub(lambda match: numbers.get(match[1], "another plan"), text))

    def text(self, text: str) -> str:
        return as_data(self._mask(text))

    def _texts(self, texts: list[str]) -> list[str]:
        return list(filter(None, map(self.text, texts)))

    def _plan(self, proposal: Proposal, characters: int | None) -> ShownPlan:
        """Without its number and findings, which depend on the reader."""
        if (proposal.id, characters) not in self._prepared:
            self._prepared[proposal.id, characters] = ShownPlan(
                number=0,
                steps=self._steps(proposal, characters),
                success_metrics=self._texts(proposal.success_metrics),
                details={title: self.text(text) for title, text in details(proposal).items()},
                faults=self._texts(plan_faults(proposal, self._constraints)),
                findings=None,
            )
        return self._prepared[proposal.id, characters]

    def _steps(self, proposal: Proposal, characters: int | None) -> list[ShownStep]:
        after = prerequisites(proposal.steps)
        return [
            ShownStep(
                step.number,
                title=as_data(" ".join(self._mask(step.title).split())),
                description=as_data(opening(self._mask(step.description), characters)),
                details=as_data(" | ".join(f"{k}: {self._mask(v)}" for k, v in details(step).items())),
                after=after[step.id],
            )
            for step in proposal.steps
        ]
