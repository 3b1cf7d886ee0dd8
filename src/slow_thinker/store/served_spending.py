"""What `serve` has spent in a calendar month, in UTC. It holds no text, so deleting a run leaves it."""

from sqlalchemy import Connection, func, insert, select, update
from sqlmodel import col

from slow_thinker.models.base import now
from slow_thinker.models.call import Call, Usage
from slow_thinker.models.tables import ServedCallRow


def this_month() -> str:
    return f"{now():%Y-%m}"


def book(db: Connection, call: Call) -> None:
    """Record a call's reservation when it begins, and its cost when it ends."""
    held = (call.reserved_usd or 0) if call.cost_usd is None else call.cost_usd
    figures = {"held_usd": held, "is_priced": call.cost_usd is not None}
    if call.outcome == "running":
        db.execute(insert(ServedCallRow), {"id": call.id, "month": this_month(), **figures})
    else:
        db.execute(update(ServedCallRow).filter_by(id=call.id), figures)


def months_usage(db: Connection) -> Usage:
    priced = col(ServedCallRow.is_priced)
    known = func.coalesce(func.sum(col(ServedCallRow.held_usd)).filter(priced), 0.0)
    query = select(func.count(), known, func.count().filter(~priced)).where(
        col(ServedCallRow.month) == this_month()
    )
    calls, dollars, unpriced = db.execute(query).one()
    return Usage(calls=calls, known_cost_usd=dollars, unpriced_calls=unpriced)
