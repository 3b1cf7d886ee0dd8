"""How a study tells its caller what is going on."""

from slow_thinker.models.study import StudyRecord
from slow_thinker.models.study_outcome import StudyResults
from slow_thinker.runtime.listener import Listener


class StudyListener(Listener):
    """Keeps what it is told of the study. Its progress is in the store, whichever machine runs it."""

    study: StudyRecord | None = None
    results = StudyResults()

    def study_started(self, study: StudyRecord) -> None:
        self.study = study

    def study_reported(self, results: StudyResults) -> None:
        self.results = results
