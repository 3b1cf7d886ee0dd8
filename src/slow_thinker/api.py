"""Slow Thinker for scripts and notebooks. A case, base or study is a path, or its content as a dict.

Runs are made in a worker process, so your logging, environment, LiteLLM and Prefect stay as they are.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from slow_thinker.assessment.follow_up import follow_up_request
from slow_thinker.env_file import dotenv_visible
from slow_thinker.inputs.attachments.extras import Attachable
from slow_thinker.inputs.documents import Source
from slow_thinker.models.case import Attachment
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
from slow_thinker.models.follow_up import FollowUp
from slow_thinker.models.run import RunRecord, RunSummary
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.protocol.follow_ups import follow_ups
from slow_thinker.reports.study.rows import Row
from slow_thinker.runtime.requests import new_request, resume_request, revision_request
from slow_thinker.service import stored, studies, worker_client
from slow_thinker.service.jobs import Job, RunHandle
from slow_thinker.studies.design import study_request

__all__ = [
    "Attachment",
    "CallEnded",
    "CallStarted",
    "Event",
    "FollowUp",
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
    "ask",
    "list_runs",
    "load_run",
    "questions",
    "resume",
    "revise",
    "run",
    "run_study",
    "start",
    "study_report",
    "study_rows",
]

_T = TypeVar("_T")
_log = logging.getLogger("slow_thinker")


def start(
    case: Source,
    base: Source | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    attachments: Sequence[Attachable] = (),
    models: Sequence[str] = (),
) -> RunHandle:
    """Start a run and return at once, with its `id`, `events()`, `cancel()` and `result()`.

    A mistake in the case or the settings raises InputError here, and a missing key raises it from `result()`.
    """
    with dotenv_visible():
        request = new_request(case, base, overrides or {}, attachments=attachments, models=models)
        return worker_client.start_run(request)


def run(
    case: Source,
    base: Source | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    attachments: Sequence[Attachable] = (),
    models: Sequence[str] = (),
) -> RunRecord:
    """Make a run. One that fails is returned too, with its `status` and `error`; bad input raises InputError."""
    return _wait_for(start(case, base, overrides, attachments=attachments, models=models))


def revise(
    run: str,
    feedback: str = "",
    base: Source | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    answers: Mapping[int, str] | None = None,
    attachments: Sequence[Attachable] = (),
    models: Sequence[str] = (),
) -> RunRecord:
    """A new run that starts from a run's plan. `answers` go by the numbers of its questions, from 1."""
    with dotenv_visible():
        handle = worker_client.start_run(
            revision_request(
                run, feedback, base, overrides or {}, answers=answers, attachments=attachments, models=models
            )
        )
    return _wait_for(handle)


def ask(
    run: str,
    question: str,
    base: Source | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    model: str | None = None,
) -> FollowUp:
    """Ask about a run's plan, in one call. It raises SlowThinkerError if there is no answer."""
    with dotenv_visible():
        job = worker_client.start_follow_up(follow_up_request(run, question, base, overrides or {}, model))
    return _wait_for(job)


def questions(run: str = "last") -> list[FollowUp]:
    """All that was asked about a run, oldest first."""
    return follow_ups(load_run(run))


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


def run_study(
    study: Source,
    *,
    new: bool = False,
    extend: bool = False,
    limit: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> StudyOutcome:
    """Run a study, or resume it if it is unfinished. The options are those of the `study` command."""
    with dotenv_visible():
        request = study_request(study, new=new, extend=extend, limit=limit, overrides=overrides or {})
        for note in request.notes:
            _log.warning(note)
        job = worker_client.start_study(request)
    outcome = _wait_for(job)
    if outcome.exit_code == Interrupted.exit_code:
        raise KeyboardInterrupt  # Or a caller's loop would go on spending.
    return outcome


def study_report(
    study: str = "last", *, baseline: str | None = None, split_by: str | None = None
) -> StudyOutcome:
    """A stored study's findings, with its report and exports written again. Nothing is run."""
    with dotenv_visible():
        return studies.republish(
            studies.find_study(study), _log.warning, baseline=baseline, split_by=split_by
        )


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
