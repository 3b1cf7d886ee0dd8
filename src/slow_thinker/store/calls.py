"""Storing calls. Each is written before it is sent and again as it ends, so none goes unrecorded."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update
from sqlmodel import col

from slow_thinker.models.call import Call
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.tables import CallRow, PassageRow
from slow_thinker.served import served
from slow_thinker.store import exchanges
from slow_thinker.store.budget import Budget, has_room
from slow_thinker.store.database import Store, insert_new
from slow_thinker.store.leases import Leases
from slow_thinker.store.results import Result, write_result
from slow_thinker.store.served_spending import book

DIED_IN_FLIGHT = "Its process ended before the reply was stored; the provider may have billed it."
_INSERT = insert(CallRow)
_UPDATE = update(CallRow).where(col(CallRow.id) == bindparam("call_id"))


@dataclass(frozen=True)
class Ledger:
    """Where one run's calls are booked, and under which budget."""

    store: Store
    leases: Leases
    run_id: str
    study_id: str | None
    budget: Budget
    _stored_passages: set[str] = field(default_factory=set, init=False)

    def begin(self, call: Call, draft_key: str | None = None) -> bool:
        """Reserve the call's worst case and store it. False if it fits only once other calls have ended."""
        with self.store.writing() as db:
            if not self.leases.holds(db, call.job_id or self.run_id):
                raise Interrupted("Another process has taken this run over.")
            if not has_room(db, self.budget, self.run_id, self.study_id, call.reserved_usd or 0):
                return False
            # Inside the transaction, so that of calls that begin together only the first stores shared passages.
            digests = _insert(db, self.run_id, self.study_id, call, draft_key, self._stored_passages)
            if served():
                book(db, call)
        self._stored_passages.update(digests)
        return True

    def end(self, call: Call, result: Result | None = None) -> None:
        """Store the reply and what was read from it together, or neither."""
        packed, _ = exchanges.pack(call)
        with self.store.writing() as db:
            _update(db, call, exchange=packed)
            if served():
                book(db, call)
            if result is not None and self.leases.holds(db, call.job_id or self.run_id):
                write_result(db, self.run_id, result)

    def copy(self, calls: list[Call], result: Result | None) -> None:
        """Store calls that another run paid for."""
        with self.store.writing() as db:
            write_calls(db, self.run_id, self.study_id, calls)
            if result is not None:
                write_result(db, self.run_id, result)

    def set_aside(self, calls: Iterable[Call]) -> None:
        with self.store.writing() as db:
            set_aside(db, calls)


def set_aside(db: Connection, calls: Iterable[Call]) -> None:
    """Mark calls as superseded. They stay stored and count as spending, but their questions are asked again."""
    for call in calls:
        _update(db, call.model_copy(update={"set_aside": True}))


def write_calls(db: Connection, run_id: str, study_id: str | None, calls: Iterable[Call]) -> None:
    for call in calls:
        _insert(db, run_id, study_id, call)


def _insert(
    db: Connection,
    run_id: str,
    study_id: str | None,
    call: Call,
    draft_key: str | None = None,
    stored: Container[str] = (),
) -> Iterable[str]:
    """Insert a call, and those of its passages whose digests are not among `stored`. Gives all their digests."""
    packed, passages = exchanges.pack(call)
    unstored = [
        {"run_id": run_id, "digest": digest, "compressed": exchanges.compress(text)}
        for digest, text in passages.items()
        if digest not in stored
    ]
    insert_new(db, PassageRow, *unstored)
    place = {"id": call.id, "run_id": run_id, "study_id": study_id, "draft_key": draft_key}
    db.execute(_INSERT, place | _columns(call) | {"exchange": packed})
    return passages.keys()


def _update(db: Connection, call: Call, **more: bytes) -> None:
    db.execute(_UPDATE, _columns(call) | more | {"call_id": call.id})


def _columns(call: Call) -> dict[str, Any]:
    held = call.reserved_usd if call.cost_usd is None else call.cost_usd
    return {
        "job_id": call.job_id,
        "outcome": call.outcome,
        "input_tokens": call.input_tokens,
        "output_tokens": call.output_tokens,
        "cost_usd": call.cost_usd,
        "held_usd": 0 if call.shared_from else held or 0,
        "content": call.model_dump(mode="json", exclude=exchanges.EXCHANGE_FIELDS),
    }


def abandon_calls_in_flight(db: Connection, run_id: str) -> None:
    """Close the protocol's calls that a dead process left open."""
    left_open = select(col(CallRow.content)).filter_by(run_id=run_id, job_id=None, outcome="running")
    for content in db.scalars(left_open).all():
        _update(db, abandoned(Call.model_validate(content)))


def abandoned(call: Call) -> Call:
    return call.model_copy(update={"outcome": "interrupted", "error": DIED_IN_FLIGHT})


def read_calls(db: Connection, run_id: str, *, texts: bool = True, **equal: str) -> list[Call]:
    """A run's calls, oldest first. Without `texts`, they have no prompt or reply."""
    contents = select(col(CallRow.content)).filter_by(run_id=run_id, **equal)
    if texts:
        stored = db.execute(select(PassageRow).filter_by(run_id=run_id))
        passages = {row.digest: exchanges.decompress(row.compressed) for row in stored}
        rows = db.execute(contents.add_columns(col(CallRow.exchange)))
        calls = [Call.model_validate(row.content | exchanges.unpack(row.exchange, passages)) for row in rows]
    else:
        calls = [Call.model_validate(content) for content in db.scalars(contents)]
    return sorted(calls, key=lambda call: (call.started_at, call.round, call.slot, call.attempt))


def answered_draft(store: Store, draft_key: str) -> list[Call]:
    """The calls of the first run that got an answer, valid or not, to this draft. Omits failures set aside."""
    answered = col(CallRow.outcome).not_in(["running", "failed", "interrupted"])
    with store.reading() as db:
        run_ids = set(db.scalars(select(col(CallRow.run_id)).filter_by(draft_key=draft_key).where(answered)))
        histories = [read_calls(db, run_id, draft_key=draft_key) for run_id in run_ids]
    ended = [
        [c for c in history if c.outcome != "running" and not (c.outcome == "failed" and c.set_aside)]
        for history in histories
    ]
    return min(ended, key=lambda history: history[0].started_at, default=[])
