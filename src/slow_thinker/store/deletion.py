"""Removing runs from the store."""

from sqlalchemy import Connection, delete, func, select, update
from sqlmodel import col

from slow_thinker.models.errors import InputError
from slow_thinker.models.tables import CallRow, ConfigRow, PromptRow, RunRow, StudyRow
from slow_thinker.store.database import Store
from slow_thinker.store.leases import live_ids


def delete_runs(store: Store, run_ids: list[str]) -> None:
    """Remove runs with all that they stored, and the prompts and configurations that no other run uses."""
    with store.writing() as db:
        if running := _being_worked_on(db).intersection(run_ids):
            raise InputError(f"Run {min(running)} is still running. Stop it first; nothing was deleted.")
        if store.is_sqlite:
            db.exec_driver_sql("PRAGMA secure_delete = ON")
        for run_id in run_ids:
            held = select(func.coalesce(func.sum(col(CallRow.held_usd)), 0)).where(
                col(CallRow.run_id) == run_id
            )
            its_study = select(col(RunRow.study_id)).filter_by(id=run_id).scalar_subquery()
            spent = col(StudyRow.deleted_usd) + held.scalar_subquery()
            db.execute(update(StudyRow).where(col(StudyRow.id) == its_study).values(deleted_usd=spent))
            db.execute(delete(RunRow).filter_by(id=run_id))
        db.execute(delete(PromptRow).where(col(PromptRow.id).not_in(select(col(RunRow.prompt_id)))))
        db.execute(delete(ConfigRow).where(col(ConfigRow.id).not_in(select(col(RunRow.config_id)))))


def _being_worked_on(db: Connection) -> set[str]:
    """Runs in progress, and those that are being analysed or scored."""
    alive = live_ids(db)
    return alive | set(db.scalars(select(col(CallRow.run_id)).where(col(CallRow.job_id).in_(alive))))
