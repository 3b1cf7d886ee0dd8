"""How a study ended, and where its results are."""

from slow_thinker.models.base import Record
from slow_thinker.models.findings import StudyFindings
from slow_thinker.models.run import Status
from slow_thinker.models.study import StudyProgress
from slow_thinker.models.trend import StudyComparison


class StudyResults(Record):
    """What is written about a study. A part that could not be written is None."""

    report: str | None = None
    csv: str | None = None
    jsonl: str | None = None
    proposals_csv: str | None = None
    proposals_jsonl: str | None = None
    change: StudyComparison | None = None  # Since the study of this name before it.
    findings: StudyFindings | None = None


class StudyOutcome(StudyResults):
    id: str
    name: str
    status: Status
    progress: StudyProgress
    error: str | None = None
    exit_code: int = 0
