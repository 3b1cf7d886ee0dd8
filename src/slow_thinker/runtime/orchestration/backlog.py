"""Keeping a study from running far ahead of Prefect's history.

Task runs reach the server as events, which queue at both ends. The queues take memory, and a full one drops events.
"""

import time
from collections import deque
from collections.abc import Callable
from datetime import datetime

import httpx
from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter
from prefect.client.schemas.sorting import TaskRunSort
from prefect.runtime import flow_run

from slow_thinker.models.base import now

_POLL_S = 0.25
_STALL_S = 30


class Backlog:
    def __init__(self, most_runs: int, pause: Callable[[float], None]) -> None:
        self._pause = pause
        self._starts: deque[datetime] = deque(maxlen=most_runs)
        self._recorded_until = now()
        self._is_recording = True

    def wait_for_room(self) -> None:
        """Call before each run. Events arrive in order, so a recorded task implies that earlier ones are too."""
        last_progress = time.monotonic()
        while self._is_recording and self._is_full():
            try:
                latest = _latest_recorded()
            except httpx.HTTPError:
                latest, self._is_recording = None, False
            if latest and latest > self._recorded_until:
                self._recorded_until, last_progress = latest, time.monotonic()
            elif time.monotonic() - last_progress > _STALL_S:
                self._is_recording = False  # Stop waiting: the results are in our store anyway.
            if self._is_full():
                self._pause(_POLL_S)
        self._starts.append(now())

    def _is_full(self) -> bool:
        return len(self._starts) == self._starts.maxlen and self._recorded_until < self._starts[0]


def _latest_recorded() -> datetime | None:
    ours = TaskRunFilter.model_validate({"flow_run_id": {"any_": [flow_run.id]}})
    with get_client(sync_client=True) as client:
        latest = client.read_task_runs(
            task_run_filter=ours, sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=1
        )
    return latest[0].expected_start_time if latest else None
