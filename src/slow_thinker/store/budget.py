"""The hard cap on spending. It is checked in the database, so it holds across runs and workers."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select
from sqlmodel import col

from slow_thinker.models.errors import BudgetReached
from slow_thinker.models.tables import CallRow, ServedCallRow
from slow_thinker.served import monthly_budget_usd
from slow_thinker.store.database import lock
from slow_thinker.store.leases import live_ids
from slow_thinker.store.served_spending import this_month

_RUN_SHARE = 1 / 3
_STUDY_SHARE = 1 / 32


class StudyBudgetReached(BudgetReached):
    """No further run of the study can be afforded either."""


@dataclass(frozen=True)
class Budget:
    run_usd: float | None = None
    study_usd: float | None = None
    month_usd: float | None = field(default_factory=monthly_budget_usd)

    @property
    def is_set(self) -> bool:
        return any(cap is not None for cap in (self.run_usd, self.study_usd, self.month_usd))


def is_in_flight(db: Connection) -> ColumnElement[bool]:
    """SQL condition: the call is running, and the process that made it still holds its lease."""
    alive = func.coalesce(col(CallRow.job_id), col(CallRow.run_id)).in_(live_ids(db))
    return alive & (col(CallRow.outcome) == "running")


def share_of(free: float, ample: float, share: float = _RUN_SHARE) -> float:
    """A call takes only a share of what is free, so that the calls beside it find room too."""
    return min(free, max(ample, free * share))


def grant(
    db: Connection, budget: Budget, run_id: str, study_id: str | None, least: float, ample: float, most: float
) -> float | None:
    """How much a call may reserve now, from `least` to `most`. None if it should wait for `ample` to come free.

    Raises if `least` can't fit however cheap the calls in flight turn out.
    """

    def total_of(table: Any, within: ColumnElement[bool]) -> Select[Any]:
        return select(func.coalesce(func.sum(col(table.held_usd)), 0.0)).where(within)

    caps = [
        ("month", budget.month_usd, ServedCallRow, col(ServedCallRow.month) == this_month()),
        ("study", budget.study_usd, CallRow, col(CallRow.study_id) == study_id),
        ("run", budget.run_usd, CallRow, col(CallRow.run_id) == run_id),
    ]
    granted = most
    for scope, cap, table, within in caps:
        if cap is None or most == 0:
            continue
        reached, share = (BudgetReached, _RUN_SHARE) if scope == "run" else (StudyBudgetReached, _STUDY_SHARE)
        total = db.scalars(total_of(table, within)).one()
        if (free := cap - total) < ample:
            flying = total_of(table, within)
            if table is ServedCallRow:
                flying = flying.join(CallRow, col(CallRow.id) == col(ServedCallRow.id))
            in_flight = db.scalars(flying.where(is_in_flight(db))).one()
            if free + in_flight < least:
                setting = (
                    "serve's --monthly-budget, or wait for next month," if scope == "month" else "budget_usd"
                )
                raise reached(
                    f"Stopped by the {scope}'s budget of ${cap:g}: ${total - in_flight:.4f} is spent or unaccounted"
                    f" for, and the next call could cost ${least:.4f}. Raise {setting} and resume."
                )
            if in_flight:
                return None
        granted = min(granted, share_of(free, ample, share))
    return granted


def has_room(db: Connection, budget: Budget, run_id: str, study_id: str | None, reserved: float) -> bool:
    """Whether the reservation still fits the budget. Locks keep that true until this transaction ends."""
    if budget.is_set and reserved:
        if budget.month_usd is not None:
            lock(db, "budget of the month")
        lock(db, f"budget of {study_id or run_id}")
    return grant(db, budget, run_id, study_id, reserved, reserved, reserved) is not None


def over_budget(budget_usd: float, model: str, least_usd: float) -> BudgetReached:
    return BudgetReached(
        f"A budget of ${budget_usd:g} would stop this before {model} is called, as one call could cost"
        f" ${least_usd:.4f}. Raise budget_usd."
    )
