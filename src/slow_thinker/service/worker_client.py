"""Running flows in a worker process, on behalf of the program that imports us (the host).

Merely importing Prefect and LiteLLM changes a process's logging and environment, and LiteLLM takes keys and
settings from globals. In a worker, none of that touches the host, and the host's settings can't change a run.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, TypeVar

from slow_thinker.env_file import environment
from slow_thinker.home import make_home
from slow_thinker.models.base import new_id
from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.models.events import Event
from slow_thinker.models.follow_up import FollowUp, FollowUpRequest
from slow_thinker.models.run import RunRequest
from slow_thinker.models.study import StudyRequest
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.runtime.orchestration.caller import current_caller
from slow_thinker.runtime.orchestration.environment import log_path
from slow_thinker.service.jobs import Job, RunHandle

J = TypeVar("J", bound=Job[Any])

_EXIT_WAIT_S = 60

_lock = threading.RLock()
_workers: "list[_Worker]" = []
os.register_at_fork(after_in_child=_workers.clear)  # They are the parent's.


def start_run(request: RunRequest) -> RunHandle:
    return _submit(RunHandle, request.id, request)


def start_study(request: StudyRequest) -> Job[StudyOutcome]:
    return _submit(Job[StudyOutcome], new_id(), request)


def start_follow_up(request: FollowUpRequest) -> Job[FollowUp]:
    return _submit(Job[FollowUp], request.id, request)


def _submit(kind: type[J], run_id: str, request: RunRequest | StudyRequest | FollowUpRequest) -> J:
    """A worker can't change its folder, variables or Prefect server, so a change starts a new worker."""
    caller = current_caller()
    surroundings = (Path.cwd(), dict(os.environ), dict(environment()), caller.api_url if caller else None)
    key = new_id()  # Not the run's id, as a run can be resumed twice at once.
    with _lock:
        if not (_workers and _workers[-1].is_current and _workers[-1].surroundings == surroundings):
            for each in _workers:
                each.retire()
            _workers.append(_Worker(surroundings))
        worker = _workers[-1]
        job = worker.jobs[key] = kind(run_id, partial(worker.send, (key, None, None)))
    worker.send((key, request, caller))
    return job


class _Worker:
    def __init__(self, surroundings: object) -> None:
        self.surroundings = surroundings
        self.is_current = True
        self.jobs: dict[str, Job[Any]] = {}
        self._sending = threading.Lock()
        make_home()
        try:
            self._log = log_path("slow-thinker")
            self._pipe, theirs = Pipe()
            with theirs, self._log.open("a") as log:
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.worker", str(theirs.fileno())],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # The host decides how to handle Ctrl-C.
                )
        except OSError as error:
            raise SlowThinkerError(
                f"Can't start a worker process: {error}. Check that SLOW_THINKER_HOME is writable and has room."
            ) from None
        threading.Thread(target=self._receive, name="slow-thinker", daemon=True).start()

    def send(self, message: object) -> None:
        with self._sending, suppress(OSError):  # The worker has died, which `_receive` reports.
            self._pipe.send(message)

    def retire(self) -> None:
        """It takes no more jobs, and stops after its last."""
        self.is_current = False
        if not self.jobs:
            self.send(None)

    def _receive(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    self._deliver(*self._pipe.recv())
        finally:
            with _lock:
                self.is_current = False
            with self._sending:
                self._pipe.close()
            ended = f"The worker process ended with status {self.process.wait()}. Its log is {self._log}."
            for job in self.jobs.values():
                job.finish(SlowThinkerError(f"{ended} What was stored stays, and can be resumed."))
            with _lock:
                _workers.remove(self)

    def _deliver(self, key: str, message: Any) -> None:
        if isinstance(message, Event):
            return self.jobs[key].emit(message)
        with _lock:
            self.jobs.pop(key).finish(message)
            if not self.is_current:
                self.retire()


@atexit.register
def stop_workers() -> None:
    """Each cancels its runs, and waits for Prefect's history."""
    workers = _workers.copy()
    for worker in workers:
        worker.send(None)
    for worker in workers:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):  # It then finishes by itself.
            worker.process.wait(_EXIT_WAIT_S)
