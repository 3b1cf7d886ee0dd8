"""Plans, the votes on them and the one that is selected."""

from typing import Literal

from pydantic import Field

from slow_thinker.models.base import Record, new_id
from slow_thinker.models.config import VotingRule
from slow_thinker.models.replies import FlawAnswerText, FlawText, PlanText, StepText, VoteText


class Step(StepText):
    id: str = Field(default_factory=new_id)
    number: int  # As the model numbered it; unique within its proposal.
    depends_on: list[str] = []  # Ids of steps in the same proposal.
    parent_id: str | None = None  # In runs that refined by reference, the step that this one kept.
    continues: list[str] = []  # Ids of the steps, in plans that its author read, that it says it carries on.
    previous_id: str | None = None  # The step of the same slot's previous plan that it carries on.


class FlawAnswer(FlawAnswerText):
    """What the final rewrite says of a flaw."""

    voter: int  # The slot that named the flaw.
    fault: str  # That voter's words.


class Proposal(PlanText):
    id: str = Field(default_factory=new_id)
    slot: int
    round: int
    call_id: str
    steps: list[Step]
    shown: list[str] = []  # Ids of the proposals that its author read, in that order.
    notes: list[str] = []  # What was normalised while reading the reply.
    rewrites: str | None = None  # For a final rewrite, the id of the plan that was voted for.
    flaw_answers: list[FlawAnswer] = []


class Round(Record):
    """A round that has ended."""

    number: int
    proposal_ids: list[str]  # In slot order. A straggler's proposal stands in the round that it joined.
    late_slots: list[int] = []  # Slots whose call was still in flight.


class Flaw(FlawText):
    proposal_id: str


class Vote(VoteText):
    slot: int
    call_id: str
    proposal_id: str  # The choice; on a ranked or approval ballot, the first one named.
    flaws: list[Flaw] = []
    shown: list[str]
    ranking: list[str] | None = None  # Best first.
    approved: list[str] | None = None
    notes: list[str] = []


class Plan(Record):
    """The steps that are delivered, and the vote. With a rewrite, the vote was on the plan before it."""

    proposal_id: str  # The plan that was voted for.
    # `unopposed`: there was one candidate, and the configuration asks no voter in that case.
    decided_by: Literal["votes", "tie_break", "fallback", "unopposed"]
    votes: int  # Ballots that chose it, ranked it first or approved it.
    valid_votes: int
    steps: list[Step]
    voter_slots: int
    skipped_voters: int = 0  # Not asked, as they could not have changed the winner.
    rule: VotingRule = "plurality"
    tally: dict[str, float] = {}  # Every candidate's points under the rule, in ballot order.
    merged: dict[str, str] = {}  # A finalist's id -> that of the identical one that stood for it.
    screened_out: list[str] = []  # Finalists that failed the checker.
    rewrite_id: str | None = None  # The final rewrite, whose steps these are.
    rewrite_error: str | None = None  # Why the voted plan stands, though a rewrite was asked for.

    @property
    def delivered_id(self) -> str:
        return self.rewrite_id or self.proposal_id
