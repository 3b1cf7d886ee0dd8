"""Doing many pieces of work at once, each in a thread, and each after those that it needs."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass

from slow_thinker.runtime.orchestration.backlog import Backlog
from slow_thinker.runtime.workspace import Workspace

_RUNS_AHEAD_OF_HISTORY = 30


@dataclass(frozen=True)
class Work:
    do: Callable[[], None]
    run_id: str | None = None  # If it is a run.
    after: frozenset[str] = frozenset()  # Runs that must end first, if they come earlier in the same list.


def work_through(workspace: Workspace, work: Iterable[Work], at_once: int) -> None:
    """After an error nothing more is begun, and the work in flight ends by itself."""
    queue = _Queue(work)
    backlog = Backlog(max(at_once, _RUNS_AHEAD_OF_HISTORY), workspace.pause)
    with ThreadPoolExecutor(at_once, thread_name_prefix="run") as threads:
        try:
            try:
                while ready := queue.next_ready(at_once):
                    if ready.run_id:
                        backlog.wait_for_room()
                    queue.running[threads.submit(copy_context().run, ready.do)] = ready
            except Exception:
                wait(queue.running)  # Their calls are paid for.
                raise
        except BaseException as error:
            if not isinstance(error, Exception):  # Ctrl-C or SIGTERM.
                workspace.gateway.cancel()
            raise


class _Queue:
    """Work that waits for a run holds no thread, so it can't keep that run from starting."""

    def __init__(self, work: Iterable[Work]) -> None:
        self.running: dict[Future[None], Work] = {}
        self._waiting: list[Work] = []
        self._rest = iter(work)

    def next_ready(self, at_once: int) -> Work | None:
        """Waits for room, and raises the error of any work that has ended. None once all is done."""
        timeout_s: float | None = 0
        while True:
            for ended in wait(self.running, timeout_s, FIRST_COMPLETED).done:
                del self.running[ended]
                ended.result()
            if len(self.running) < at_once and (ready := self._take()):
                return ready
            if not self.running:
                return None
            timeout_s = None

    def _take(self) -> Work | None:
        unfinished = {each.run_id for each in (*self.running.values(), *self._waiting)}
        for place, each in enumerate(self._waiting):
            if not each.after & unfinished:
                return self._waiting.pop(place)
        for each in self._rest:
            if not each.after & unfinished:
                return each
            self._waiting.append(each)
            unfinished.add(each.run_id)
        return None
