"""Many runs at once, each in a thread of one flow run."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context

from slow_thinker.models.errors import BudgetReached, StoreError
from slow_thinker.models.run import RunRequest
from slow_thinker.orchestration.backlog import Backlog
from slow_thinker.orchestration.scopes import task_scope
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.records import stored_status
from slow_thinker.store.studies import FINISHED, is_being_run
from slow_thinker.tasks.workspace import Workspace

_LEASE_POLL_S = 1
_RUNS_AHEAD_OF_HISTORY = 30

Protocol = Callable[[RunRequest], None]


def run_all(workspace: Workspace, requests: Iterable[RunRequest], protocol: Protocol, at_once: int) -> None:
    """After an error that stops the study no run is begun, and those in flight end by themselves."""
    running: set[Future[None]] = set()
    backlog = Backlog(max(at_once, _RUNS_AHEAD_OF_HISTORY), workspace.pause)
    with ThreadPoolExecutor(at_once, thread_name_prefix="run") as threads:
        try:
            try:
                for request in requests:
                    running = _fewer_than(at_once, running)
                    backlog.wait_for_room()
                    running.add(threads.submit(copy_context().run, _run_one, workspace, request, protocol))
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


def _run_one(workspace: Workspace, request: RunRequest, protocol: Protocol) -> None:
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
