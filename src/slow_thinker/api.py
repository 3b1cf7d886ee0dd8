"""Slow Thinker for scripts and notebooks. A case, base or study is a path, or its content as a dict.

Runs are made in a worker process, so your logging, environment, LiteLLM and Prefect stay as they are.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from slow_thinker.env_file import dotenv_visible
from slow_thinker.inputs.documents import Source
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.models.events import (
    CallEnded,
    CallStarted,
    Event,
    Notice,
    PlanSelected,
    RunEnded,
    RunStarted,
)
from slow_thinker.models.run import RunRecord, RunSummary
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.reports.study.rows import Row
from slow_thinker.runtime.requests import new_request, resume_request
from slow_thinker.service import stored, studies, worker_client
from slow_thinker.service.jobs import Job, RunHandle
from slow_thinker.studies.design import study_request

__all__ = [
    "CallEnded",
    "CallStarted",
    "Event",
    "InputError",
    "Notice",
    "PlanSelected",
    "RunEnded",
    "RunHandle",
    "RunRecord",
    "RunStarted",
    "RunSummary",
    "SlowThinkerError",
    "StudyOutcome",
    "list_runs",
    "load_run",
    "resume",
    "run",
    "run_study",
    "start",
    "study_rows",
]

_T = TypeVar("_T")


def start(case: Source, base: Source | None = None, overrides: Mapping[str, Any] | None = None) -> RunHandle:
    """Start a run and return at once, with its `id`, `events()`, `cancel()` and `result()`.

    A mistake in the case or the settings raises InputError here, and a missing key raises it from `result()`.
    """
    with dotenv_visible():
        return worker_client.start_run(new_request(case, base, overrides or {}))


def run(case: Source, base: Source | None = None, overrides: Mapping[str, Any] | None = None) -> RunRecord:
    """Make a run. One that fails is returned too, with its `status` and `error`; bad input raises InputError."""
    return _wait_for(start(case, base, overrides))


def resume(run: str, overrides: Mapping[str, Any] | None = None) -> RunRecord:
    """Finish an interrupted or failed run, or ask the voters that never answered."""
    with dotenv_visible():
        handle = worker_client.start_run(resume_request(stored.load_run(run), overrides or {}))
    return _wait_for(handle)


def load_run(run: str = "last") -> RunRecord:
    """A stored run, by its UUID, a unique prefix, or `last`."""
    with dotenv_visible():
        return stored.load_run(run)


def list_runs() -> list[RunSummary]:
    """All stored runs, newest first."""
    with dotenv_visible():
        return stored.list_runs()


def run_study(study: Source, *, new: bool = False) -> StudyOutcome:
    """Run a study, or resume it if it is unfinished."""
    with dotenv_visible():
        job = worker_client.start_study(study_request(study, new=new))
    outcome = _wait_for(job)
    if outcome.exit_code == Interrupted.exit_code:
        raise KeyboardInterrupt  # Or a caller's loop would go on spending.
    return outcome


def study_rows(study: str = "last") -> list[Row]:
    """One flat row for each run of a study, ready for `pandas.DataFrame`. What is unknown is None."""
    with dotenv_visible():
        return studies.study_rows(study)


def _wait_for(job: Job[_T]) -> _T:
    """If the wait is broken off, as by Ctrl-C, the work stops too."""
    try:
        return job.result()
    finally:
        job.cancel()
