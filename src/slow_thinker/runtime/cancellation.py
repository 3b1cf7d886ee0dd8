"""Stopping work from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from slow_thinker.models.errors import Interrupted


class Cancellation:
    def __init__(self) -> None:
        self.is_requested = False
        self._has_begun = False
        self._stop: Callable[[], None] | None = None
        self._lock = threading.Lock()

    def request(self) -> bool:
        """Cancel the work. True if this is the first request and the work has not begun."""
        with self._lock:
            is_first, self.is_requested = not self.is_requested, True
            if self._stop:
                self._stop()
            return is_first and not self._has_begun

    def check(self) -> None:
        if self.is_requested:
            raise Interrupted

    @contextmanager
    def stoppable_by(self, stop: Callable[[], None]) -> Iterator[None]:
        """Within the block, a request calls `stop`. Raises Interrupted if one was already made."""
        with self._lock:
            self.check()
            self._has_begun, self._stop = True, stop
        try:
            yield
        finally:
            self._stop = None
