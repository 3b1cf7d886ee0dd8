"""Work in the background, as its caller sees it. Safe to use from any thread."""

import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.models.events import Event, RunEnded
from slow_thinker.models.run import RunRecord

T = TypeVar("T")

_CANCEL_WAIT_S = 5


class Job(Generic[T]):
    """Whoever does the work calls `emit` and `finish`. `request_cancel` tells it to stop, and doesn't wait."""

    def __init__(self, job_id: str, request_cancel: Callable[[], None]) -> None:
        self.id = job_id
        self.request_cancel = request_cancel
        self._events: list[Event] = []
        self._outcome: T | SlowThinkerError | None = None
        self._changed = threading.Condition()

    def events(self) -> Iterator[Event]:
        """Every event from the first, however late or often it is called. It waits for more until the end."""
        seen = 0
        while batch := self._events_after(seen):
            seen += len(batch)
            yield from batch

    def cancel(self) -> None:
        """Stop it, and wait up to 5 s for that. What was stored stays. It does nothing after the end."""
        if not self.done():
            self.request_cancel()
            self.wait(_CANCEL_WAIT_S)

    def done(self) -> bool:
        return self._outcome is not None

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it ended within that many seconds."""
        with self._changed:
            return self._changed.wait_for(self.done, timeout)

    def result(self, timeout: float | None = None) -> T:
        """Waits for the end. After `timeout` seconds it raises TimeoutError, and the work goes on."""
        self.wait(timeout)
        if self._outcome is None:
            raise TimeoutError(f"{self.id} is still running.")
        if isinstance(self._outcome, SlowThinkerError):
            raise self._outcome
        return self._outcome

    def emit(self, event: Event) -> None:
        with self._changed:
            if not self.done():
                self._events.append(event)
                self._changed.notify_all()

    def finish(self, outcome: T | SlowThinkerError) -> None:
        with self._changed:
            if not self.done():
                self._outcome = outcome
                self._changed.notify_all()

    def _events_after(self, seen: int) -> list[Event]:
        with self._changed:
            self._changed.wait_for(lambda: self.done() or len(self._events) > seen)
            return self._events[seen:]


class RunHandle(Job[RunRecord]):
    """A run that was started. `result` gives its record, also if it failed or was cancelled."""

    def finish(self, outcome: RunRecord | SlowThinkerError) -> None:
        with self._changed:
            if isinstance(outcome, SlowThinkerError):
                self.emit(RunEnded(run=None, error=str(outcome)))
            else:
                self.emit(RunEnded(run=outcome, error=outcome.error))
            super().finish(outcome)
