"""The fields of proposers' and voters' replies, each defined once.

A reply's JSON Schema, its instructions and example in the prompt, and its reading all follow from these models.
`description` tells the model what to write. A field with a `title` is shown to other models under that title.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from slow_thinker.models.base import Record

Complexity = Literal["low", "medium", "high"]
Day = Annotated[int, Field(ge=1, le=36_500)]


@dataclass(frozen=True)
class Small:
    """Marks a field that a small model is asked for too, and bounds it, as such a model may never stop."""

    characters: int
    one_sentence: bool = True
    items: int = 1


class StepText(Record):
    """What a step says."""

    title: Annotated[str, Small(80, one_sentence=False)]
    description: Annotated[str, Small(200)]
    owner: str | None = Field(
        default=None, title="Owner", description="the one role that answers for the step"
    )
    start_day: Day | None = Field(
        default=None,
        title="Start day",
        description="calendar days counted from 1, or null if the task has no calendar",
    )
    end_day: Day | None = Field(default=None, title="End day", examples=[5])
    done_when: str = Field(
        default="", title="Done when", description="how anyone can tell that the step is finished"
    )

    @property
    def wording(self) -> tuple[object, ...]:
        """Equal for steps that say the same."""
        return tuple(getattr(self, name) for name in StepText.model_fields)


class ConstraintMet(Record):
    constraint: int = Field(ge=1)  # Its number in the case.
    steps: list[int] = []  # Their numbers.
    how: str = ""


class PlanText(Record):
    """What a plan says besides its steps."""

    reasoning: str = ""
    wrong_premise: str | None = Field(
        default=None,
        title="Doubt about the task",
        description="null, unless the task rests on a false belief or can't be done as asked; then say so plainly",
        examples=[None],
    )
    summary: Annotated[str, Small(300)] = Field(
        default="",
        title="Summary",
        description="the approach in two or three short sentences, for someone who reads no more",
    )
    constraints_met: list[ConstraintMet] | None = Field(
        default=None,
        title="Constraints",
        description="for each numbered constraint, the ids of the steps that meet it, and how in one sentence",
    )
    success_metrics: Annotated[list[str], Small(120, one_sentence=False, items=2)] = Field(
        default=[], title="Success metrics", description="measurable, with targets"
    )
    estimated_complexity: Complexity | None = None
    assumptions: list[str] = Field(
        default=[], title="Assumptions", description="up to four that the plan stands or falls by"
    )
    risks: list[str] = Field(
        default=[], title="Risks", description="up to four that remain, each with its answer"
    )
    questions: list[str] = Field(
        default=[],
        title="Questions for the user",
        description="up to three that only the user can settle, most urgent first",
    )


class StepReply(StepText):
    first: ClassVar = ("id", "title", "description", "depends_on")

    id: int
    depends_on: list[int] = Field(
        description="only the steps of this plan that must end first", examples=[[]]
    )
    continues: list[str] = Field(
        description='the steps above that it carries on, such as "2.5" for step 5 of proposal 2; empty if it is new',
        examples=[["2.5"]],
    )


class PlanReply(PlanText):
    first: ClassVar = ("reasoning", "wrong_premise", "summary", "steps")

    steps: list[StepReply]


class FlawAnswerText(Record):
    flaw: int = Field(ge=1)  # Its number in the rewrite's prompt.
    fixed: bool
    note: str = ""


class RewriteReply(PlanReply):
    flaw_answers: list[FlawAnswerText] = Field(
        description="for each numbered flaw, whether this plan fixes it, and in a few words where or why not"
    )


class FlawText(Record):
    proposal: int  # Its number on this voter's ballot.
    steps: list[int] = []  # Their numbers in that proposal.
    fault: str = Field(min_length=1)
    fix: str = ""


class VoteText(Record):
    """What a voter says besides its choice."""

    differences: list[str] = Field(
        default=[],
        description="up to three main choices on which the proposals differ, each a sentence on which does what",
    )
    justification: Annotated[str, Small(400)] = Field(
        default="", description="what decided it, in a short paragraph"
    )
    case_for: str = Field(
        default="",
        description="why your first choice is the one to carry out, in one or two sentences about it alone",
    )


class VoteReply(VoteText):
    first: ClassVar = ("differences", "flaws", "justification")

    flaws: list[FlawText] = Field(
        description="the serious faults of each proposal, the one that you choose included, at most three each and the"
        " worst first: one fault an entry, in one sentence that stands alone, with its steps and a fix"
    )
