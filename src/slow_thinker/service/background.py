"""Starting runs and studies in threads of this process, which share one Prefect server. Nothing here prints.

The caller must own its process: it calls `set_up_process` first, and `shut_down` last.
"""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from slow_thinker.llm.embedded.progress import reported_to
from slow_thinker.models.base import new_id
from slow_thinker.models.call import Call
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.events import CallEnded, CallStarted, Event, Notice, PlanSelected, RunStarted
from slow_thinker.models.follow_up import FollowUp, FollowUpRequest
from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.models.study import StudyRequest
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.runtime.cancellation import Cancellation
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.orchestration.caller import Caller
from slow_thinker.runtime.orchestration.server import stop_servers
from slow_thinker.service.failures import plain_error
from slow_thinker.service.follow_ups import ask_locally
from slow_thinker.service.jobs import Job, RunHandle
from slow_thinker.service.local_flow import run_locally
from slow_thinker.service.studies import study_locally
from slow_thinker.store.database import open_store
from slow_thinker.store.leases import Leases
from slow_thinker.store.records import load_run, stored_status
from slow_thinker.store.runs import begin_run, end_run
from slow_thinker.studies.listener import StudyListener

T = TypeVar("T")

_SHUTDOWN_WAIT_S = 30

_running: set[Job[Any]] = set()


def start_run(request: RunRequest, caller: Caller | None = None) -> RunHandle:
    """Returns at once. The request is from runtime/requests.py; one for a stored run resumes it."""
    cancellation = Cancellation()

    def run() -> RunRecord:
        return run_locally(request, _EventListener(handle.emit), cancellation, caller)

    worker = _Thread(run, lambda: _store_as_interrupted(request), cancellation)
    handle = RunHandle(request.id, worker.request_cancel)
    worker.start(handle)
    return handle


def start_study(request: StudyRequest, caller: Caller | None = None) -> Job[StudyOutcome]:
    """Returns at once. Its only events are downloads' notices: a study's progress is in the store."""
    return _start_job(lambda cancellation: study_locally(request, StudyListener(), cancellation, caller))


def start_follow_up(request: FollowUpRequest, caller: Caller | None = None) -> Job[FollowUp]:
    return _start_job(lambda cancellation: ask_locally(request, Listener(), cancellation, caller))


def _start_job(work: Callable[[Cancellation], T]) -> Job[T]:
    cancellation = Cancellation()

    def no_outcome() -> T:
        raise Interrupted

    worker = _Thread(lambda: work(cancellation), no_outcome, cancellation)
    job: Job[T] = Job(new_id(), worker.request_cancel)
    worker.start(job)
    return job


def shut_down() -> None:
    """Cancel what is still running, wait for Prefect's history, and stop the server."""
    jobs = _running.copy()
    for job in jobs:
        job.request_cancel()
    for job in jobs:
        job.wait(_SHUTDOWN_WAIT_S)
    stop_servers()


class _Thread(Generic[T]):
    """Does a job's work. `if_never_begun` gives the outcome of a job that is cancelled during its start-up."""

    def __init__(
        self, work: Callable[[], T], if_never_begun: Callable[[], T], cancellation: Cancellation
    ) -> None:
        self._work, self._if_never_begun, self._cancellation = work, if_never_begun, cancellation
        self._finishing = threading.Lock()

    def start(self, job: Job[T]) -> None:
        self._job = job
        _running.add(job)
        self._finish_in_thread(self._run)

    def request_cancel(self) -> None:
        if self._cancellation.request():  # Imports and a server's start can't be stopped, so don't wait.
            self._finish_in_thread(self._never_begun)

    def _run(self) -> T:
        try:
            with reported_to(lambda text: self._job.emit(Notice(text=text)), self._cancellation.check):
                return self._work()
        except Interrupted:
            return self._never_begun()

    def _never_begun(self) -> T:
        with self._finishing:
            return self._if_never_begun()

    def _finish_in_thread(self, outcome: Callable[[], T]) -> None:
        def finish() -> None:
            try:
                self._job.finish(outcome())
            except BaseException as error:  # Nobody else would hear of it, and `result` would wait for ever.
                self._job.finish(plain_error(error))
            _running.discard(self._job)

        threading.Thread(target=finish, name=f"job {self._job.id[:8]}", daemon=True).start()


def _store_as_interrupted(request: RunRequest) -> RunRecord:
    """So that the id that was handed out names a run, which can be resumed."""
    store = open_store()
    if stored_status(store, request.id) is None:
        if any(llm.api_key_block for llm in request.config.all_models):
            raise Interrupted  # The task has not been checked for that block's key, so it can't be stored.
        with Leases(store) as leases:
            begin_run(leases, request, None, None)
            end_run(leases, request.id, "interrupted", 0, str(Interrupted()))
    return load_run(store, request.id)


class _EventListener(Listener):
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit

    def run_started(self, run: RunRecord) -> None:
        self._emit(RunStarted(run=run))

    def call_started(self, call: Call) -> None:
        self._emit(CallStarted(call=call))

    def call_ended(self, call: Call, answer: object | None) -> None:
        self._emit(CallEnded(call=call, answer=answer if isinstance(answer, Proposal | Vote) else None))

    def run_completed(self, run: RunRecord) -> None:
        self._emit(PlanSelected(run=run))

    def notice(self, text: str) -> None:
        self._emit(Notice(text=text))
