"""Many runs at once, each in a thread of one flow run."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial

from slow_thinker.models.errors import BudgetReached, NobodyAnswered, SlowThinkerError, StoreError
from slow_thinker.models.run import RunRequest
from slow_thinker.orchestration.backlog import Backlog
from slow_thinker.orchestration.event_batches import events_in_batches
from slow_thinker.orchestration.scopes import task_scope
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.database import Store
from slow_thinker.store.records import stored_status
from slow_thinker.store.runs import reopen_failed
from slow_thinker.store.studies import FINISHED, is_being_run
from slow_thinker.tasks.workspace import Workspace

OUTAGE_RUNS = 10
_LEASE_POLL_S = 1
_RUNS_AHEAD_OF_HISTORY = 30

Protocol = Callable[[RunRequest], None]


class _OutageWatch:
    """An empty account or an outage would fail every remaining run at once, and each would count as a result."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._streak: list[str] = []
        self._lock = threading.Lock()

    def run_ended(self, run_id: str, error: Exception | None) -> None:
        with self._lock:
            if not isinstance(error, NobodyAnswered):
                if len(self._streak) < OUTAGE_RUNS:
                    self._streak.clear()
                return
            self._streak.append(run_id)
            if len(self._streak) >= OUTAGE_RUNS:
                reopen_failed(self._store, self._streak)
                raise SlowThinkerError(
                    f"No model answered in {OUTAGE_RUNS} runs in a row. Mend the cause and run the study again;"
                    f" those runs are then resumed. {error}"
                )


def run_all(workspace: Workspace, requests: Iterable[RunRequest], protocol: Protocol, at_once: int) -> None:
    """After an error that stops the study no run is begun, and those in flight end by themselves."""
    running: set[Future[None]] = set()
    run_one = partial(_run_one, workspace, protocol, _OutageWatch(workspace.store))
    backlog = Backlog(max(at_once, _RUNS_AHEAD_OF_HISTORY), workspace.pause)
    with events_in_batches(), ThreadPoolExecutor(at_once, thread_name_prefix="run") as threads:
        try:
            try:
                for request in requests:
                    running = _fewer_than(at_once, running)
                    backlog.wait_for_room()
                    running.add(threads.submit(copy_context().run, run_one, request))
                _fewer_than(1, running)
            except Exception:
                wait(running)  # Their calls are paid for.
                raise
        except BaseException as error:
            if not isinstance(error, Exception):  # Ctrl-C or SIGTERM.
                workspace.gateway.cancel()
            raise


def _fewer_than(limit: int, running: set[Future[None]]) -> set[Future[None]]:
    """Waits for room, and raises the error of any run that has ended."""
    while True:
        ended, running = wait(running, 0 if len(running) < limit else None, FIRST_COMPLETED)
        for run in ended:
            run.result()
        if len(running) < limit:
            return running


def _run_one(workspace: Workspace, protocol: Protocol, outage: _OutageWatch, request: RunRequest) -> None:
    """Raises only what the study's other runs would meet too."""
    store, cell = workspace.store, request.cell
    assert cell
    # Someone is resuming it, or the lease of a worker that died on another machine has yet to run out.
    while is_being_run(store, request.id):
        workspace.pause(_LEASE_POLL_S)
    if stored_status(store, request.id) in FINISHED:
        return
    try:
        with task_scope():
            protocol(request)
    except (StudyBudgetReached, StoreError):
        raise
    except Exception as error:
        failed = stored_status(store, request.id) == "failed"
        if not (failed or isinstance(error, BudgetReached)):
            raise
        ending = "failed" if failed else "stopped"
        workspace.listener.notice(
            f"Run {request.id[:8]} ({cell.case}, {cell.arm}, #{cell.repeat}) {ending}: {error}"
        )
        outage.run_ended(request.id, error)
    else:
        outage.run_ended(request.id, None)
