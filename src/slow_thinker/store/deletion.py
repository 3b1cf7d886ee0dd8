"""Removing runs and studies from the store."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, func, select, update
from sqlmodel import col

from slow_thinker.models.errors import InputError
from slow_thinker.models.tables import CallRow, ConfigRow, PromptRow, RunRow, StudyRow
from slow_thinker.store.database import Store
from slow_thinker.store.leases import live_ids


def delete_runs(store: Store, run_ids: Collection[str], study_ids: Collection[str] = ()) -> None:
    """Remove runs with all that they stored, these studies, and the prompts and configurations left unused."""
    with store.writing() as db:
        refuse_if_running(db, run_ids, study_ids)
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
        db.execute(delete(StudyRow).where(col(StudyRow.id).in_(study_ids)))
        db.execute(delete(PromptRow).where(col(PromptRow.id).not_in(select(col(RunRow.prompt_id)))))
        db.execute(delete(ConfigRow).where(col(ConfigRow.id).not_in(select(col(RunRow.config_id)))))


def refuse_if_running(db: Connection, run_ids: Collection[str], study_ids: Collection[str]) -> None:
    alive = live_ids(db)
    assessed = set(db.scalars(select(col(CallRow.run_id)).where(col(CallRow.job_id).in_(alive))))
    # A shard's lease names its study too.
    running = [f"Study {each[:8]}" for each in study_ids if any(each in lease for lease in alive)]
    running += [f"Run {each[:8]}" for each in run_ids if each in alive or each in assessed]
    if running:
        raise InputError(f"{running[0]} is still running. Stop it first; nothing was deleted.")
