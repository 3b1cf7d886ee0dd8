"""Studies in the store."""

from sqlalchemy import select
from sqlmodel import col

from slow_thinker.models.study import StudyRecord
from slow_thinker.models.tables import StudyRow
from slow_thinker.store.database import Store


def list_studies(store: Store) -> list[StudyRecord]:
    """Newest first."""
    with store.reading() as db:
        rows = db.execute(select(StudyRow).order_by(col(StudyRow.created_at).desc()))
        return [StudyRecord.model_validate(row._asdict()) for row in rows]


def study_budget(store: Store, study_id: str) -> float | None:
    with store.reading() as db:
        return db.scalar(select(col(StudyRow.budget_usd)).filter_by(id=study_id))
