"""Task runs reach a server as a stream of events, so one that stops at once loses history. This waits for it."""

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
from slow_thinker.runtime.orchestration.environment import EVENT_BATCH

_STALL_S = 10
_WAIT_WHEN_INTERRUPTED_S = 1.5

_EVENTS_A_TASK = 3  # Pending, Running and its end.

# Each task run's flow run id. Prefect copies the context into its threads.
_begun: ContextVar[list[str] | None] = ContextVar("begun", default=None)


def note_task_run() -> None:
    begun, context = _begun.get(), TaskRunContext.get()
    if begun is not None and context and context.task_run.run_count == 1:
        begun.append(str(context.task_run.flow_run_id))


@contextmanager
def completed_on_exit() -> Iterator[None]:
    begun: list[str] = []
    token, since = _begun.set(begun), now()
    patience_s: float = _STALL_S
    try:
        yield
    except KeyboardInterrupt:
        patience_s = _WAIT_WHEN_INTERRUPTED_S
        raise
    finally:
        _begun.reset(token)
        if disk_is_full():  # The server can record nothing.
            patience_s = _WAIT_WHEN_INTERRUPTED_S
        APILogWorker.drain_all(timeout=patience_s)
        EventsWorker.drain_all(timeout=patience_s)
        with suppress(httpx.HTTPError):  # With the server gone there is nothing to wait for.
            _wait_for_ends(begun, since, patience_s)


def _wait_for_ends(begun: list[str], since: datetime, patience_s: float) -> None:
    if not begun:
        return
    ended = {"type": {"any_": [state.value for state in TERMINAL_STATES]}}
    flow_runs = list(set(begun))
    task_runs = {"task_runs": {"flow_run_id": {"any_": flow_runs}, "state": ended}}
    # A server that can't write may stop answering, and Prefect's client would wait a minute.
    impatient: dict[Any, float] = {PREFECT_API_REQUEST_TIMEOUT: patience_s, PREFECT_CLIENT_MAX_RETRIES: 0}
    with temporary_settings(impatient), get_client(sync_client=True) as client:

        def count_task_runs() -> int:
            return int(client.request("POST", "/task_runs/count", json=task_runs).json())

        def count_events() -> int:
            ours = {"occurred": {"since": since.isoformat()}, "event": {"prefix": ["prefect.task-run."]}}
            page = client.request("POST", "/events/filter", json={"filter": ours, "limit": 1})
            return int(page.json()["total"])

        _wait_for(count_task_runs, len(begun), patience_s)
        # The events themselves are stored by a slower service, which writes its last batch as it stops.
        _wait_for(count_events, _EVENTS_A_TASK * len(begun) - EVENT_BATCH, patience_s)


def _wait_for(count: Callable[[], int], expected: int, patience_s: float) -> None:
    recorded, last_progress = 0, time.monotonic()
    while recorded < expected and time.monotonic() - last_progress < patience_s:
        if (counted := count()) > recorded:
            recorded, last_progress = counted, time.monotonic()
        if recorded < expected:
            time.sleep(0.02 if expected - recorded < 50 else 0.2)
