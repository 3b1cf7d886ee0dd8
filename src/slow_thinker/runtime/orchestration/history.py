"""Waiting for a server to record all task runs. They arrive as events, so stopping it at once would lose some."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from typing import Any

import httpx
from prefect import get_client
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.context import TaskRunContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_REQUEST_TIMEOUT, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from slow_thinker.home import disk_is_full
from slow_thinker.models.base import now

_STALL_S = 10
_WAIT_WHEN_INTERRUPTED_S = 1.5

_UNFINISHED_STATES = ("Pending", "Running", "AwaitingRetry", "Retrying")
_RECENT_FLOW_RUNS = 200  # Events arrive in order, so only the latest flow runs need checking.

_history: "ContextVar[History | None]" = ContextVar("history", default=None)  # Prefect's threads copy it.


def note_task_run() -> None:
    history, context = _history.get(), TaskRunContext.get()
    if history and context and context.task_run.run_count == 1:
        history.add(str(context.task_run.flow_run_id))


def retire_event_sender() -> None:
    """Call it on a change of server, or Prefect goes on sending this process's events to the old one."""
    EventsWorker.drain_all(timeout=0)


class History:
    """The task runs that one server should have recorded by the time it stops."""

    def __init__(self) -> None:
        self._since = now()
        self._recent: dict[str, int] = {}  # By flow run id, with the most recently active last.
        self._was_interrupted = False
        self._lock = threading.Lock()

    @contextmanager
    def counting(self) -> Iterator[None]:
        token = _history.set(self)
        try:
            yield
        except KeyboardInterrupt:
            self._was_interrupted = True
            raise
        finally:
            _history.reset(token)

    def add(self, flow_run_id: str) -> None:
        with self._lock:
            self._recent[flow_run_id] = self._recent.pop(flow_run_id, 0) + 1
            if len(self._recent) > _RECENT_FLOW_RUNS:
                del self._recent[next(iter(self._recent))]

    def drain(self) -> None:
        """Call it when no flow is running, with Prefect's settings pointing at the server."""
        # On a full disk the server can record nothing.
        patience_s = _WAIT_WHEN_INTERRUPTED_S if self._was_interrupted or disk_is_full() else _STALL_S
        APILogWorker.drain_all(timeout=patience_s)
        EventsWorker.drain_all(timeout=patience_s)
        if self._recent:
            with suppress(httpx.HTTPError):  # With the server gone there is nothing to wait for.
                _wait_for_ends(self._recent.copy(), self._since, patience_s)


def _wait_for_ends(recent: dict[str, int], since: datetime, patience_s: float) -> None:
    ended = {"type": {"any_": [state.value for state in TERMINAL_STATES]}}
    task_runs = {"task_runs": {"flow_run_id": {"any_": list(recent)}, "state": ended}}
    last_events = {
        "occurred": {"since": since.isoformat()},
        "related": {"id": [f"prefect.flow-run.{flow_run_id}" for flow_run_id in recent]},
        "event": {
            "prefix": ["prefect.task-run."],
            "exclude_name": [f"prefect.task-run.{state}" for state in _UNFINISHED_STATES],
        },
    }
    # A server that can't write may stop answering, and Prefect's client would wait a minute.
    impatient: dict[Any, float] = {PREFECT_API_REQUEST_TIMEOUT: patience_s, PREFECT_CLIENT_MAX_RETRIES: 0}
    with temporary_settings(impatient), get_client(sync_client=True) as client:

        def count_task_runs() -> int:
            return int(client.request("POST", "/task_runs/count", json=task_runs).json())

        def count_last_events() -> int:
            page = client.request("POST", "/events/filter", json={"filter": last_events, "limit": 1})
            return int(page.json()["total"])

        _wait_for(count_task_runs, sum(recent.values()), patience_s)
        # The server stores events separately from task runs, and drops the unread ones when it stops.
        _wait_for(count_last_events, sum(recent.values()), patience_s)


def _wait_for(count: Callable[[], int], expected: int, patience_s: float) -> None:
    recorded, last_progress = 0, time.monotonic()
    while recorded < expected and time.monotonic() - last_progress < patience_s:
        if (counted := count()) > recorded:
            recorded, last_progress = counted, time.monotonic()
        if recorded < expected:
            time.sleep(0.02 if expected - recorded < 50 else 0.2)
