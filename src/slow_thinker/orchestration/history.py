"""Task runs reach a server as a stream of events, so one that stops at once loses history. This waits for it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import httpx
from prefect import get_client
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.context import TaskRunContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

_STALL_S = 10
_WAIT_WHEN_INTERRUPTED_S = 1.5

# The flow run's id for each task run begun. Prefect copies the context into its threads.
_begun: ContextVar[list[str] | None] = ContextVar("begun", default=None)


def note_task_run() -> None:
    begun, context = _begun.get(), TaskRunContext.get()
    if begun is not None and context and context.task_run.run_count == 1:
        begun.append(str(context.task_run.flow_run_id))


@contextmanager
def completed_on_exit() -> Iterator[None]:
    begun: list[str] = []
    token = _begun.set(begun)
    patience_s: float = _STALL_S
    try:
        yield
    except KeyboardInterrupt:
        patience_s = _WAIT_WHEN_INTERRUPTED_S
        raise
    finally:
        _begun.reset(token)
        APILogWorker.drain_all(timeout=patience_s)
        EventsWorker.drain_all(timeout=patience_s)
        with suppress(httpx.HTTPError):  # With the server gone there is nothing to wait for.
            _wait_for_ends(begun, patience_s)


def _wait_for_ends(begun: list[str], patience_s: float) -> None:
    if not begun:
        return
    ended = {"type": {"any_": [state.value for state in TERMINAL_STATES]}}
    query = {"task_runs": {"flow_run_id": {"any_": list(set(begun))}, "state": ended}}
    recorded, last_progress = 0, time.monotonic()
    with get_client(sync_client=True) as client:
        while time.monotonic() - last_progress < patience_s:
            count = client.request("POST", "/task_runs/count", json=query).json()
            if count >= len(begun):
                return
            if count > recorded:
                recorded, last_progress = count, time.monotonic()
            time.sleep(0.02 if len(begun) - count < 50 else 0.2)
