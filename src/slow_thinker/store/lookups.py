"""Small queries for the pages that tie runs and studies together."""

from functools import lru_cache

from sqlalchemy import select
from sqlmodel import col

from slow_thinker.models.study import StudyRecord
from slow_thinker.models.tables import PromptRow, StudyRow
from slow_thinker.store.database import Store

_STUDY_NAME = col(StudyRow.design)["name"].as_string()


@lru_cache(maxsize=16)  # A name never changes, and finding it parses the whole design for each run's report.
def study_name(store: Store, study_id: str) -> str | None:
    with store.reading() as db:
        name: str | None = db.scalar(select(_STUDY_NAME).where(col(StudyRow.id) == study_id))
    return name


def earlier_namesakes(store: Store, study: StudyRecord, limit: int) -> list[str]:
    """The ids of the studies of this name that began before it, newest first."""
    started = col(StudyRow.created_at)
    query = select(col(StudyRow.id)).where(study.design.name == _STUDY_NAME, started < study.created_at)
    with store.reading() as db:
        return list(db.scalars(query.order_by(started.desc()).limit(limit)))


def tasks_by_prompt(store: Store) -> dict[str, str]:
    with store.reading() as db:
        rows = db.execute(select(col(PromptRow.id), col(PromptRow.content)["task"].as_string()))
        return {row[0]: row[1] for row in rows}
