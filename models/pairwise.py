"""What a pairwise judge said of two arms' plans."""

from typing import Literal

from pydantic import computed_field

from slow_thinker.models.base import Record

# With a result: `judged` in both orders, `identical` plans, or a `failed_run`, which loses.
# Without: `waiting` for a run to finish, `unread` so far, the judge's `outage`, or its `invalid` answer.
Basis = Literal["judged", "identical", "failed_run", "waiting", "unread", "outage", "invalid"]


class PairReading(Record):
    """One blind reading of both plans, in one order."""

    call_id: str
    arm_shown_first: bool
    share: float  # 1 if the arm's plan was preferred, 0 if the other was, and 0.5 if neither.
    faults: list[str]  # Those of the arm's plan.
    against_faults: list[str]
    justification: str


class PairResult(Record):
    """An arm's delivered plan against another arm's, for one case and repeat."""

    evaluator: str
    case: str
    repeat: int
    arm: str
    against: str
    run_id: str | None
    against_run_id: str | None
    basis: Basis
    share: float | None = None  # The mean of both orders. None: there is no result.
    readings: list[PairReading] = []  # Both orders, or none.
    error: str | None = None
    cost_ratio: float | None = None
    time_ratio: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def result(self) -> Literal["win", "tie", "loss"] | None:
        if self.share is None:
            return None
        return "tie" if self.share == 0.5 else "win" if self.share > 0.5 else "loss"

    @property
    def is_due(self) -> bool:
        """Whether only the judge's answers are missing."""
        return self.share is None and self.basis != "waiting"

    @property
    def fault_count(self) -> float | None:
        """The mean of both orders."""
        return sum(len(each.faults) for each in self.readings) / 2 if self.readings else None

    @property
    def against_fault_count(self) -> float | None:
        return sum(len(each.against_faults) for each in self.readings) / 2 if self.readings else None
