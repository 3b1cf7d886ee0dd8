"""Studies in the store."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, func, insert, select, update
from sqlmodel import col

from slow_thinker.models.base import new_id, now
from slow_thinker.models.call import Usage
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.faults import StudyFault
from slow_thinker.models.run import Status
from slow_thinker.models.study import StudyDesign, StudyProgress, StudyRecord, StudyRequest
from slow_thinker.models.tables import CallRow, RunRow, ScoreRow, StudyRow
from slow_thinker.protocol.faults import describe, tally_faults
from slow_thinker.store.budget import is_in_flight
from slow_thinker.store.calls import read_calls
from slow_thinker.store.database import Store, lock
from slow_thinker.store.faults import runs_with_faults
from slow_thinker.store.leases import AlreadyRunning, Leases, live_ids
from slow_thinker.store.records import USAGE_SUMS
from slow_thinker.store.runs import reopen

FINISHED = ("completed", "failed")
FinishedRuns = dict[tuple[str, str], dict[int, str]]  # Case and arm -> repeat -> run id.

_NEWEST_FIRST = col(StudyRow.created_at).desc()


def begin_study(leases: Leases, request: StudyRequest) -> tuple[StudyRecord, bool]:
    """Store a new study or take over a stored one; and whether it was stored already."""
    design_id = request.design.id
    with leases.store.writing() as db:
        lock(db, design_id)
        study_id = request.id or _unfinished(db, request.design) or new_id()
        try:
            leases.take(db, study_id)
        except AlreadyRunning as error:
            raise AlreadyRunning(f"Study {error}") from None
        fields = {
            "design_id": design_id,
            "design": _with_history(db, study_id, request).model_dump(mode="json"),
            "budget_usd": request.budget_usd,
            "status": "running",
            "finished_at": None,
        }
        resumed = db.execute(update(StudyRow).filter_by(id=study_id), fields).rowcount > 0
        if resumed:
            _reopen_faulty_runs(db, study_id)
            for run_id in request.rescored_run_ids:
                if db.scalar(select(col(RunRow.status)).filter_by(id=run_id)) == "completed":
                    reopen(db, run_id, "The study's new evaluators have yet to score it.")
        else:
            db.execute(insert(StudyRow), fields | {"id": study_id, "created_at": now()})
    return load_study(leases.store, study_id), resumed


def add_pairwise(store: Store, study_id: str, judges: Sequence[PairwiseEvaluator]) -> None:
    """Add judges to a stored study. Each replaces any judge added earlier under the same name."""
    with store.writing() as db:
        design = StudyDesign.model_validate(db.scalar(select(col(StudyRow.design)).filter_by(id=study_id)))
        added = list({each.name: each for each in (*design.added_pairwise, *judges)}.values())
        content = design.model_copy(update={"added_pairwise": added}).model_dump(mode="json")
        db.execute(update(StudyRow).filter_by(id=study_id).values(design=content))


def _with_history(db: Connection, study_id: str, request: StudyRequest) -> StudyDesign:
    """The request's design, plus the fields that only the stored study has, such as judges added later."""
    design, content = request.design, db.scalar(select(col(StudyRow.design)).filter_by(id=study_id))
    if content is None:
        return design
    stored = StudyDesign.model_validate(content)
    if request.extends and stored.id != request.extends:
        raise InputError(
            f"Study {study_id[:8]} has just been extended by someone else. Run the command again."
        )
    own = {each.name for each in design.pairwise}
    return design.model_copy(
        update={
            "added_pairwise": [each for each in stored.added_pairwise if each.name not in own],
            "extensions": max(stored.extensions, design.extensions),
            "began_as_pilot": stored.began_as_pilot,
        }
    )


def stored_replies(store: Store, run_id: str) -> dict[str, str]:
    """The valid replies to a run's calls and its judges', by call id."""
    with store.reading() as db:
        return {call.id: call.reply or "" for call in read_calls(db, run_id, outcome="ok")}


def _reopen_faulty_runs(db: Connection, study_id: str) -> None:
    """Reopen runs with an outage or a missing score. The checker's missing scores don't count: they are final."""
    for run, faults in runs_with_faults(db, study_id):
        unscored = any(each.value is None and each.evaluator != run.config.checker for each in run.scores)
        has_outage = any(fault.kind == "outage" for fault in faults)
        if run.status in FINISHED and (has_outage or (unscored and run.plan)):
            reopen(db, run.id, describe(faults))


def resumable_study(store: Store, design: StudyDesign) -> str | None:
    with store.reading() as db:
        return _unfinished(db, design)


def latest_named(store: Store, name: str) -> StudyRecord | None:
    with store.reading() as db:
        row = db.execute(_named(name).limit(1)).first()
        return _record(row, live_ids(db)) if row else None


def designs_named(store: Store, name: str) -> list[StudyDesign]:
    with store.reading() as db:
        return [StudyDesign.model_validate(row.design) for row in _namesakes(db, name)]


def _namesakes(db: Connection, name: str) -> Sequence[Row[Any]]:
    return db.execute(_named(name)).all()


def _named(name: str) -> Select[Any]:
    return select(StudyRow).where(col(StudyRow.design)["name"].as_string() == name).order_by(_NEWEST_FIRST)


def _unfinished(db: Connection, design: StudyDesign) -> str | None:
    """The id of this design's latest study, if unfinished. Design ids vary by release, so they are recomputed."""
    design_id, rows = design.id, _namesakes(db, design.name)
    latest = next((row for row in rows if StudyDesign.model_validate(row.design).id == design_id), None)
    if latest is None:
        return None
    # Earlier versions let a study finish in spite of an outage.
    outages = (fault.kind == "outage" for _, faults in runs_with_faults(db, latest.id) for fault in faults)
    return latest.id if latest.status not in FINISHED or any(outages) else None


def end_study(leases: Leases, study_id: str, status: Status) -> None:
    with leases.store.writing() as db:
        if leases.release(db, study_id):
            db.execute(update(StudyRow).filter_by(id=study_id).values(status=status, finished_at=now()))


def find_study(store: Store, name: str) -> str:
    """The id of the study that a UUID, a unique prefix, `last` or a name (its latest study) stands for."""
    query = select(col(StudyRow.id), col(StudyRow.design)["name"].as_string()).order_by(_NEWEST_FIRST)
    with store.reading() as db:
        studies = db.execute(query).all()
    if named := [study_id for study_id, its_name in studies if name in ("last", its_name)]:
        return str(named[0])
    found = [
        study_id for study_id, _ in studies if name.strip() and study_id.startswith(name.strip().lower())
    ]
    if len(found) != 1:
        count = "More than one" if found else "No"
        raise InputError(f"{count} stored study matches {name!r}. See `slow-thinker studies`.")
    return str(found[0])


def stored_study(store: Store, study_id: str) -> StudyRecord | None:
    with store.reading() as db:
        row = db.execute(select(StudyRow).filter_by(id=study_id)).first()
        return _record(row, live_ids(db)) if row else None


def load_study(store: Store, study_id: str) -> StudyRecord:
    if study := stored_study(store, study_id):
        return study
    raise InputError(f"No stored study matches {study_id!r}. See `slow-thinker studies`.")


def list_studies(store: Store) -> list[StudyRecord]:
    """Newest first."""
    with store.reading() as db:
        alive = live_ids(db)
        rows = db.execute(select(StudyRow).order_by(_NEWEST_FIRST)).all()
        return [_record(row, alive).model_copy(update={"faults": _faults(db, row.id)}) for row in rows]


def _faults(db: Connection, study_id: str) -> list[StudyFault]:
    found = runs_with_faults(db, study_id)
    return tally_faults((run.cell.arm, fault) for run, faults in found if run.cell for fault in faults)


def _record(row: Row[Any], alive: set[str]) -> StudyRecord:
    died = row.status == "running" and row.id not in alive
    return StudyRecord.model_validate(row._asdict() | ({"status": "interrupted"} if died else {}))


def study_budget(store: Store, study_id: str) -> float | None:
    with store.reading() as db:
        return db.scalar(select(col(StudyRow.budget_usd) - col(StudyRow.deleted_usd)).filter_by(id=study_id))


def run_statuses(store: Store, study_id: str) -> dict[str, str]:
    """Each stored run's id and its status as last written."""
    with store.reading() as db:
        rows = db.execute(select(col(RunRow.id), col(RunRow.status)).filter_by(study_id=study_id))
        return {row.id: row.status for row in rows}


def finished_runs(store: Store, study_id: str) -> FinishedRuns:
    query = select(col(RunRow.case_name), col(RunRow.arm), col(RunRow.repeat), col(RunRow.id))
    query = query.filter_by(study_id=study_id).where(col(RunRow.status).in_(FINISHED))
    found: FinishedRuns = {}
    with store.reading() as db:
        for case, arm, repeat, run_id in db.execute(query):
            found.setdefault((str(case), str(arm)), {})[int(repeat or 0)] = run_id
    return found


def score_settings(store: Store, study_id: str) -> dict[str, set[str]]:
    """Each name that the study's runs have scores under, and the ids of the evaluators that gave them."""
    query = select(col(ScoreRow.evaluator), col(ScoreRow.content)["evaluator_id"].as_string()).distinct()
    found: dict[str, set[str]] = {}
    with store.reading() as db:
        for name, settings in sorted(db.execute(query.join(RunRow).where(col(RunRow.study_id) == study_id))):
            found.setdefault(name, set()).add(settings)
    return found


def is_being_run(store: Store, run_id: str) -> bool:
    with store.reading() as db:
        return run_id in live_ids(db)


def study_progress(store: Store, study: StudyRecord) -> StudyProgress:
    runs = select(
        func.count().filter(col(RunRow.status) == "completed").label("completed"),
        func.count().filter(col(RunRow.status) == "failed").label("failed"),
        func.count().filter(col(RunRow.stopped_by_budget)).label("stopped_by_budget"),
    ).where(col(RunRow.study_id) == study.id)
    paid = select(*USAGE_SUMS).where(
        col(CallRow.study_id) == study.id, col(CallRow.content)["shared_from"].as_string().is_(None)
    )
    with store.reading() as db:
        # A call that a dead process left open may have been billed, so only those truly in flight are left out.
        spent = db.execute(paid.where(~is_in_flight(db))).one()
        counts = db.execute(runs).one()
    return StudyProgress(runs=study.design.run_count, spent=Usage(**spent._asdict()), **counts._asdict())
