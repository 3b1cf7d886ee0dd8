"""Sending a study's task events to Prefect in batches.

Prefect hands each event through two threads and a compressed frame, which is a tenth of a busy study's work.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

import httpx
from prefect import get_client, get_run_logger, task_engine
from prefect.events import Event, RelatedResource
from prefect.events.clients import PrefectEventsClient
from prefect.events.related import related_resources_from_run_context
from prefect.events.worker import EventsWorker
from prefect.utilities.asyncutils import run_coro_as_sync
from prefect.utilities.engine import emit_task_run_state_change_event

_SEND_EVERY_S = 1
_BATCH = 200

_queue: ContextVar[deque[Event] | None] = ContextVar("queue", default=None)
_send_singly = EventsWorker.send


@contextmanager
def events_in_batches() -> Iterator[None]:
    """For the tasks of the current flow run that are begun inside. All are sent by the end."""
    if EventsWorker.instance().client_type is not PrefectEventsClient:
        yield  # Prefect Cloud has limits, which its own client keeps.
        return
    queue: deque[Event] = deque()
    closed = threading.Event()
    related = run_coro_as_sync(_related_to_flow_run())

    def keep_sending() -> None:
        while not closed.wait(_SEND_EVERY_S):
            _send_all(queue, related)
        _send_all(queue, related)

    sender = threading.Thread(target=copy_context().run, args=[keep_sending], name="events", daemon=True)
    sender.start()
    token = _queue.set(queue)
    try:
        yield
    finally:
        _queue.reset(token)
        closed.set()
        sender.join()


async def _related_to_flow_run() -> list[RelatedResource]:
    async with get_client() as client:
        return await related_resources_from_run_context(client)


def _send_all(queue: deque[Event], related: list[RelatedResource]) -> None:
    """Only those that are there now: a busy study would keep a loop going with a handful at a time."""
    due = [queue.popleft() for _ in range(len(queue))]
    for start in range(0, len(due), _BATCH):
        events = due[start : start + _BATCH]
        for event in events:
            event.related += related
        body = f"[{','.join(event.model_dump_json() for event in events)}]"
        try:
            with get_client(sync_client=True) as client:
                client.request("POST", "/events", content=body, headers={"Content-Type": "application/json"})
        except httpx.HTTPError as error:  # The client has retried, and the store is the record.
            get_run_logger().warning(f"Prefect's history lacks {len(due) - start} events: {error}")
            return


def _send(self: EventsWorker, item: Event) -> None:
    queue = _queue.get()
    if queue is None or not item.event.startswith("prefect.task-run."):
        _send_singly(self, item)
    else:
        queue.append(item)


def events_a_task() -> int:
    """Running and its end; outside a batch, Pending too."""
    return 3 if _queue.get() is None else 2


def _emit(*, initial_state: Any, **change: Any) -> Event | None:
    """A task is begun only once its inputs are there, so its first state, Pending, is over at once."""
    if initial_state is None and _queue.get() is not None:
        return None
    return emit_task_run_state_change_event(initial_state=initial_state, **change)


EventsWorker.send = _send  # type: ignore[assignment, method-assign]
task_engine.emit_task_run_state_change_event = _emit  # type: ignore[assignment, attr-defined]
