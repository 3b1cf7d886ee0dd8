"""The hard cap on spending. It is checked in the database, so it holds across runs and workers."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select
from sqlmodel import col

from slow_thinker.models.errors import BudgetReached
from slow_thinker.models.tables import CallRow
from slow_thinker.store.database import lock
from slow_thinker.store.leases import live_ids


class StudyBudgetReached(BudgetReached):
    """No further run of the study can be afforded either."""


@dataclass(frozen=True)
class Budget:
    run_usd: float | None = None
    study_usd: float | None = None

    @property
    def is_set(self) -> bool:
        return self.run_usd is not None or self.study_usd is not None


def is_in_flight(db: Connection) -> ColumnElement[bool]:
    """A call that a dead process left open is not."""
    alive = func.coalesce(col(CallRow.job_id), col(CallRow.run_id)).in_(live_ids(db))
    return alive & (col(CallRow.outcome) == "running")


def has_room(db: Connection, budget: Budget, run_id: str, study_id: str | None, worst_case: float) -> bool:
    """Whether a call fits now. Raises if it can't fit however cheap the calls in flight turn out."""
    if not budget.is_set or worst_case == 0:
        return True
    lock(db, f"budget of {study_id or run_id}")
    caps = [
        ("study", StudyBudgetReached, budget.study_usd, col(CallRow.study_id) == study_id),
        ("run", BudgetReached, budget.run_usd, col(CallRow.run_id) == run_id),
    ]
    held = func.coalesce(func.sum(col(CallRow.held_usd)), 0.0)
    for scope, reached, cap, within in caps:
        if cap is None or (total := db.scalars(select(held).where(within)).one()) + worst_case <= cap:
            continue
        in_flight = db.scalars(select(held).where(within, is_in_flight(db))).one()
        if in_flight and total - in_flight + worst_case <= cap:
            return False
        raise reached(
            f"Stopped by the {scope}'s budget of ${cap:g}: ${total - in_flight:.4f} is spent or unaccounted for,"
            f" and the next call could cost ${worst_case:.4f}. Raise budget_usd and resume."
        )
    return True
