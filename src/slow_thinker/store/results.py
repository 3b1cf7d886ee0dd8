"""Storing what a run produces: proposals, rounds, votes, the plan, scores and analyses."""

from typing import Any

from sqlalchemy import Connection, delete, update
from sqlmodel import SQLModel, col

from slow_thinker.models.assessment import Analysis, Score
from slow_thinker.models.proposal import Plan, Proposal, Round, Vote
from slow_thinker.models.tables import AnalysisRow, PlanRow, ProposalRow, RoundRow, RunRow, ScoreRow, VoteRow
from slow_thinker.store.database import Store, insert_new

Result = Proposal | Round | Vote | Plan | Score | Analysis

# Each kind's table, and the fields that identify one within its run.
_TABLES: dict[type, tuple[type[SQLModel], tuple[str, ...]]] = {
    Proposal: (ProposalRow, ("round", "slot")),
    Round: (RoundRow, ("number",)),
    Vote: (VoteRow, ("slot",)),
    Plan: (PlanRow, ()),
    Score: (ScoreRow, ("evaluator", "proposal_id")),
    Analysis: (AnalysisRow, ("id",)),
}


def save(store: Store, run_id: str, *results: Result) -> None:
    with store.writing() as db:
        for result in results:
            write_result(db, run_id, result)


def write_result(db: Connection, run_id: str, result: Result) -> None:
    """A plan, a score or an analysis replaces its earlier state; the other results are written once."""
    table, key_fields = _TABLES[type(result)]
    key: dict[str, Any] = {"run_id": run_id} | {field: getattr(result, field) for field in key_fields}
    if isinstance(result, Plan | Score | Analysis):
        db.execute(delete(table).filter_by(**key))
    insert_new(db, table, key | {"content": result.model_dump(mode="json")})
    if isinstance(result, Plan):
        db.execute(update(RunRow).where(col(RunRow.id) == run_id).values(decided_by=result.decided_by))
