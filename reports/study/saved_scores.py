"""A study's main scores, saved beside its page so that other pages needn't read its runs."""

from pathlib import Path

from pydantic import ValidationError

from slow_thinker.files import write_atomically
from slow_thinker.home import study_report_path
from slow_thinker.models.study import StudyRecord
from slow_thinker.models.trend import StudyScores


def _path(study_id: str) -> Path:
    return study_report_path(study_id).with_suffix(".scores.json")


def save_scores(scores: StudyScores) -> None:
    write_atomically(_path(scores.id), scores.model_dump_json())


def saved_scores(study: StudyRecord) -> StudyScores | None:
    """None if none were saved, or the study has run since."""
    try:
        scores = StudyScores.model_validate_json(_path(study.id).read_bytes())
    except (OSError, ValidationError):
        return None
    return scores if (scores.status, scores.finished_at) == (study.status, study.finished_at) else None
