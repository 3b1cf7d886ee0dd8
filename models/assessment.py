"""What evaluators and the analyst said of a run's proposals."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from slow_thinker.models.base import Record, new_id, now
from slow_thinker.models.errors import BudgetReached, Interrupted
from slow_thinker.models.evaluators import AnalystConfig


class Score(Record):
    """One evaluator's verdict on one proposal. A value of None is "unscored", and `error` says why."""

    evaluator: str
    evaluator_id: str  # A hash of the evaluator's settings.
    proposal_id: str
    value: float | None  # From 0 to 1.
    passed: bool | None = None
    findings: list[str] = []
    error: str | None = None


class Ranking(Record):
    """One blind reading of the final proposals by one analyst."""

    slot: int
    call_id: str
    shown: list[str]
    ranking: list[str]  # Best first.
    scores: dict[str, dict[str, int]]  # Proposal id -> criterion -> 1 to 5.
    justification: str


class Comment(Record):
    slot: int
    call_id: str
    proposal_id: str
    text: str


class Comparison(Record):
    """One blind reading of the winner beside the best first draft."""

    slot: int
    call_id: str
    shown: list[str]
    preferred_id: str | None  # None: no difference.
    justification: str


class Analysis(Record):
    id: str = Field(default_factory=new_id)
    created_at: datetime = Field(default_factory=now)
    status: Literal["running", "completed", "failed", "interrupted"] = "running"
    error: str | None = None  # Why it stopped, and whatever weakens its findings, even if it completed.
    stopped_by_budget: bool = False  # Then the status is `interrupted`.
    version: str
    config: AnalystConfig
    rankings: list[Ranking] = []
    places: dict[str, int] = {}  # Proposal id -> place over all rankings, from 1; ties share a place.
    comments: list[Comment] = []
    draft_rankings: list[Ranking] = []  # Of round 0, unless that is the final round.
    best_first_draft_id: str | None = None
    comparisons: list[Comparison] = []
    # `same_plan`: the winner is that first draft. None: nothing valid to go by.
    verdict: Literal["winner_better", "draft_better", "no_clear_difference", "same_plan"] | None = None

    @property
    def exit_code(self) -> int:
        if self.status == "interrupted":
            return (BudgetReached if self.stopped_by_budget else Interrupted).exit_code
        return 0 if self.status == "completed" else 1
