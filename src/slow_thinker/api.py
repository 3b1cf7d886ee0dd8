"""Slow Thinker for scripts and notebooks. A case, base or study is a path, or its content as a dict."""

from collections.abc import Mapping
from typing import Any

from slow_thinker.env_file import read_dotenv
from slow_thinker.inputs.documents import Source
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.models.run import RunRecord, RunRequest, RunSummary
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.reports.study.rows import Row
from slow_thinker.runtime import requests
from slow_thinker.runtime.listener import Listener
from slow_thinker.service.local_flow import run_locally
from slow_thinker.service.studies import study_locally
from slow_thinker.store import records, studies
from slow_thinker.store.database import Store, open_store
from slow_thinker.studies import design as study_requests
from slow_thinker.studies import publishing as study_publishing
from slow_thinker.studies.listener import StudyListener

__all__ = [
    "InputError",
    "RunRecord",
    "RunSummary",
    "SlowThinkerError",
    "StudyOutcome",
    "list_runs",
    "load_run",
    "resume",
    "run",
    "run_study",
    "study_rows",
]


def run(case: Source, base: Source | None = None, overrides: Mapping[str, Any] | None = None) -> RunRecord:
    """Make a run. One that fails is returned too, with its `status` and `error`; bad input raises InputError."""
    read_dotenv()
    return _carry_out(requests.new_request(case, base, overrides or {}))


def resume(run: str, overrides: Mapping[str, Any] | None = None) -> RunRecord:
    """Finish an interrupted or failed run, or ask the voters that never answered."""
    return _carry_out(requests.resume_request(load_run(run), overrides or {}))


def load_run(run: str = "last") -> RunRecord:
    """A stored run, by its UUID, a unique prefix, or `last`."""
    store = _store()
    return records.load_run(store, records.find_run(store, run))


def list_runs() -> list[RunSummary]:
    """All stored runs, newest first."""
    return records.list_runs(_store())


def run_study(study: Source, *, new: bool = False) -> StudyOutcome:
    """Run a study, or resume it if it is unfinished."""
    read_dotenv()
    outcome = study_locally(study_requests.study_request(study, new=new), StudyListener())
    if outcome.exit_code == Interrupted.exit_code:
        raise KeyboardInterrupt  # Or a caller's loop would go on spending.
    return outcome


def study_rows(study: str = "last") -> list[Row]:
    """One flat row for each run of a study, ready for `pandas.DataFrame`. What is unknown is None."""
    store = _store()
    return study_publishing.study_rows(store, studies.load_study(store, studies.find_study(store, study)))


def _store() -> Store:
    read_dotenv()
    return open_store()


def _carry_out(request: RunRequest) -> RunRecord:
    return run_locally(request, Listener(), pass_on_ctrl_c=True)
