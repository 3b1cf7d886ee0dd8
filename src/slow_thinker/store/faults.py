"""Finding the runs of a study in which a provider or an evaluator failed."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Select, exists, func, select
from sqlalchemy.orm import aliased
from sqlmodel import col

from slow_thinker.models.faults import Fault
from slow_thinker.models.run import RunRecord
from slow_thinker.models.tables import CallRow, PlanRow, RunRow, ScoreRow
from slow_thinker.protocol.faults import faults_of
from slow_thinker.store.records import IS_UNSCORED, read_run


def runs_with_faults(db: Connection, study_id: str) -> Iterator[tuple[RunRecord, list[Fault]]]:
    """SQL narrows down the candidates, and `faults_of` decides."""
    answer = aliased(CallRow)
    was_answered = exists().where(
        col(answer.run_id) == col(CallRow.run_id),
        col(answer.outcome) == "ok",
        ~col(answer.content)["set_aside"].as_boolean(),
        *(
            col(answer.content)[key].as_string() == col(CallRow.content)[key].as_string()
            for key in ("stage", "round", "slot", "part")
        ),
    )
    failed = select(col(CallRow.run_id)).filter_by(study_id=study_id, job_id=None, outcome="failed")
    unscored = select(col(ScoreRow.run_id)).join(RunRow).where(col(RunRow.study_id) == study_id, IS_UNSCORED)
    for run_id in sorted(db.scalars(failed.where(~was_answered).union(unscored))):
        run = read_run(db, run_id, texts=False)
        if faults := faults_of(run):
            yield run, faults


def working_evaluators(db: Connection, study_id: str) -> set[str]:
    """Those that have scored a selected plan."""
    return set(db.scalars(_scores_of_plans(study_id).where(~IS_UNSCORED).distinct()))


def broken_evaluators(db: Connection, study_id: str, runs: int = 1, cases: int = 1) -> dict[str, str]:
    """Evaluators that failed on every delivered plan, over at least `runs` runs and `cases` cases, with a cause."""
    query = (
        _scores_of_plans(study_id)
        .add_columns(func.min(col(ScoreRow.content)["error"].as_string()))
        .where((col(RunRow.status) == "completed") | ~IS_UNSCORED)  # The others will be scored again.
        .group_by(col(ScoreRow.evaluator))
        .having(
            func.count().filter(~IS_UNSCORED) == 0,
            func.count() >= runs,
            func.count(col(RunRow.case_name).distinct()) >= cases,
        )
    )
    return {name: cause for name, cause in db.execute(query)}  # noqa: C416 (a result has keys of its own)


def _scores_of_plans(study_id: str) -> Select[Any]:
    return (
        select(col(ScoreRow.evaluator))
        .join(RunRow, col(RunRow.id) == col(ScoreRow.run_id))
        .join(PlanRow, col(PlanRow.run_id) == col(ScoreRow.run_id))
        .where(
            col(RunRow.study_id) == study_id,
            func.coalesce(*(col(PlanRow.content)[key].as_string() for key in ("rewrite_id", "proposal_id")))
            == col(ScoreRow.proposal_id),
        )
    )
