"""What all tasks of one flow run share."""

import threading
from contextlib import ExitStack
from typing import Self
from weakref import WeakValueDictionary

from slow_thinker.llm.gateway import Gateway
from slow_thinker.models.errors import Interrupted
from slow_thinker.orchestration.listener import Listener
from slow_thinker.store.database import open_store
from slow_thinker.store.leases import Leases


class Workspace:
    def __init__(self, listener: Listener | None = None) -> None:
        self.listener = listener or Listener()
        self.begun: set[str] = set()  # The ids of the runs that it has registered.
        self._draft_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.store = open_store()
            stack.callback(self.store.engine.dispose)
            self.leases = stack.enter_context(Leases(self.store))
            self.gateway = stack.enter_context(Gateway())
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def pause(self, seconds: float) -> None:
        if self.gateway.cancelled.wait(seconds):
            raise Interrupted

    def draft_lock(self, draft_key: str) -> threading.Lock:
        """Held while a first draft that several arms share is being asked for."""
        with self._lock:
            return self._draft_locks.setdefault(draft_key, threading.Lock())
