"""A run's life in the store: begun, resumed, ended, imported."""

import secrets
from typing import Any

from sqlalchemy import Connection, delete, exists, func, insert, select, update
from sqlmodel import col

from slow_thinker.models import tables
from slow_thinker.models.base import now
from slow_thinker.models.call import Call
from slow_thinker.models.config import OPTIONS, Config
from slow_thinker.models.run import COMPONENT_VERSIONS, RunRecord, RunRequest, Status
from slow_thinker.models.tables import ConfigRow, PromptRow, RunRow
from slow_thinker.protocol.faults import is_resumable, question_key, to_ask_again
from slow_thinker.store.calls import abandon_calls_in_flight, read_calls, set_aside, write_calls
from slow_thinker.store.database import Store, insert_new, lock
from slow_thinker.store.leases import Leases
from slow_thinker.store.records import read_run
from slow_thinker.store.results import Result, write_result


def begin_run(
    leases: Leases, request: RunRequest, flow_run_id: str | None, flow_run_url: str | None
) -> RunRecord:
    """Store a new run, or take over the stored one with this id. One with nothing left to ask is returned as it is."""
    link = {"flow_run_id": flow_run_id, "flow_run_url": flow_run_url}
    with leases.store.writing() as db:
        lock(db, request.id)
        status = db.scalar(select(col(RunRow.status)).filter_by(id=request.id))
        # Read before the lease is taken, so that a run whose process died shows as interrupted.
        earlier = read_run(db, request.id, texts=False) if status else None
        leases.take(db, request.id)
        if earlier is None:
            seed = secrets.randbelow(2**31) if request.config.seed is None else request.config.seed
            _insert(
                db,
                request,
                status="running",
                created_at=now(),
                seed=seed,
                versions=COMPONENT_VERSIONS,
                **link,
            )
        elif not is_resumable(earlier):
            leases.release(db, request.id)
        else:
            abandon_calls_in_flight(db, request.id)
            due = set(map(question_key, to_ask_again(earlier)))
            failed = (c for c in earlier.calls if c.outcome == "failed" and c.failure != "budget")
            set_aside(db, (call for call in failed if question_key(call) in due))
            reopened: dict[str, Any] = {"status": "running", "error": None, "stopped_by_budget": False}
            reopened["finished_at"] = None
            if status == "running":  # Its process died without adding its time.
                reopened["duration_s"] = _time_in_calls(read_calls(db, request.id, texts=False))
            db.execute(
                update(RunRow).filter_by(id=request.id), reopened | link | _settings(db, request.config)
            )
        return read_run(db, request.id)


def end_run(
    leases: Leases,
    run_id: str,
    status: Status,
    seconds: float,
    error: str | None = None,
    *,
    by_budget: bool = False,
) -> None:
    with leases.store.writing() as db:
        if leases.release(db, run_id):
            abandon_calls_in_flight(db, run_id)
            db.execute(
                update(RunRow)
                .filter_by(id=run_id)
                .values(status=status, error=error, stopped_by_budget=by_budget, finished_at=now())
                .values(duration_s=func.coalesce(col(RunRow.duration_s), 0) + seconds)
            )


def reopen(db: Connection, run_id: str, cause: str) -> None:
    """Mark a run that has ended as interrupted, so that its study takes it up again."""
    db.execute(update(RunRow).filter_by(id=run_id).values(status="interrupted", error=cause))


def rewind(store: Store, run_id: str, number: int) -> RunRecord:
    """Undo the end of a round and all that followed it. Every call stays on record."""
    with store.writing() as db:
        run = read_run(db, run_id, texts=False)
        since = (call for call in run.calls if call.round >= number)
        set_aside(db, (call for call in since if (call.stage, call.round) != ("propose", number)))
        later = [proposal.id for proposal in run.proposals if proposal.round > number]
        for rows in (
            delete(tables.RoundRow).where(col(tables.RoundRow.number) >= number),
            delete(tables.ProposalRow).where(col(tables.ProposalRow.round) > number),
            delete(tables.ScoreRow).where(col(tables.ScoreRow.proposal_id).in_(later)),
            *map(delete, (tables.VoteRow, tables.PlanRow, tables.AnalysisRow)),
        ):
            db.execute(rows.filter_by(run_id=run_id))
        db.execute(update(RunRow).filter_by(id=run_id).values(decided_by=None))
        return read_run(db, run_id)


def import_run(store: Store, run: RunRecord) -> bool:
    """Store a whole record. False if a run with its id is there already."""
    request = RunRequest(id=run.id, prompt=run.prompt, config=run.config, cell=run.cell)
    own_columns = set(RunRow.model_fields) - {"id", "prompt_id", "config_id"}
    results: list[Result] = [*run.proposals, *run.rounds, *run.votes, *run.scores, *run.analyses]
    with store.writing() as db:
        if db.scalar(select(exists().where(col(RunRow.id) == run.id))):
            return False
        _insert(db, request, imported=True, **run.model_dump(include=own_columns))
        write_calls(db, run.id, run.cell.study_id if run.cell else None, [*run.calls, *run.assessment_calls])
        for result in [*results, run.plan] if run.plan else results:
            write_result(db, run.id, result)
    return True


def _insert(db: Connection, request: RunRequest, **columns: Any) -> None:
    prompt, config, cell = request.prompt, request.config, request.cell
    insert_new(
        db, PromptRow, {"id": prompt.id, "name": prompt.name, "content": prompt.model_dump(mode="json")}
    )
    if cell:
        columns |= cell.model_dump(exclude={"case"}) | {"case_name": cell.case}
    db.execute(insert(RunRow), {"id": request.id, "prompt_id": prompt.id} | _settings(db, config) | columns)


def _settings(db: Connection, config: Config) -> dict[str, Any]:
    """Store the configuration, and give the columns by which a run refers to it."""
    config_id = config.id
    listed = {"protocol": config.protocol, "models": [llm.model for llm in config.panel]}
    insert_new(db, ConfigRow, {"id": config_id, "content": config.protocol_settings(), **listed})
    return {"config_id": config_id, "options": config.model_dump(mode="json", include=OPTIONS)}


def _time_in_calls(calls: list[Call]) -> float:
    """How long at least one of the calls, given oldest first, was in flight."""
    total = covered_until = 0.0
    for call in calls:
        start = call.started_at.timestamp()
        end = start + (call.duration_s or 0)
        total += max(0, end - max(start, covered_until))
        covered_until = max(covered_until, end)
    return total
