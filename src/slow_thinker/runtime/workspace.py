"""What all tasks of one flow run share."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self
from weakref import WeakValueDictionary

from prefect import get_run_logger
from prefect.exceptions import MissingContextError

from slow_thinker.home import disk_is_full, home
from slow_thinker.llm.gateway import Gateway
from slow_thinker.llm.limits import limit_key
from slow_thinker.models.errors import Interrupted, StoreError
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.orchestration.shared_limits import SharedLimits
from slow_thinker.store.database import open_store
from slow_thinker.store.leases import Leases


class _FlowRunLog(Listener):
    """A deployed flow has no console."""

    def notice(self, text: str) -> None:
        with suppress(MissingContextError):
            get_run_logger().warning(text)


class Workspace:
    def __init__(self, listener: Listener | None = None) -> None:
        self.listener = listener or _FlowRunLog()
        self.has_begun_a_run = False
        self._draft_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.store = stack.enter_context(open_store().kept_open())
            if self.store.is_sqlite and disk_is_full():
                raise StoreError(
                    f"The disk that holds {home()} is full, so replies could not be stored. Free some disk"
                    " space, or set SLOW_THINKER_HOME to a folder on another disk. Nothing was spent."
                )
            self.leases = stack.enter_context(Leases(self.store))
            self._limits = stack.enter_context(SharedLimits(self.pause))
            self.gateway = stack.enter_context(Gateway(on_pause=self._limits.hold_back))
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def pause(self, seconds: float) -> None:
        if self.gateway.cancelled.wait(seconds):
            raise Interrupted

    @contextmanager
    def turn(self, llm: LlmConfig) -> Iterator[None]:
        """Waits until the model's limits allow a call, in this process and over all that share its server."""
        if not llm.is_embedded:  # An embedded model is local, so its limits aren't shared.
            self._limits.restrict(limit_key(llm), llm.max_concurrency, llm.requests_per_minute)
        with self.gateway.turn(llm), self._limits.turn(limit_key(llm)):
            yield

    def draft_lock(self, draft_key: str) -> threading.Lock:
        """Held while a first draft that several arms share is being asked for."""
        with self._lock:
            return self._draft_locks.setdefault(draft_key, threading.Lock())
