"""When a model may be called: its concurrency, its rate, and the pauses that its provider asks for."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from slow_thinker.llm.catalog import OLLAMA, addresses, look_up
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.llm_config import EMBEDDED_PREFIX, LlmConfig

_FIRST_PAUSE_S = 1
_LONGEST_GUESSED_PAUSE_S = 30
_NARROWEST_WINDOW = 4


def limit_key(llm: LlmConfig) -> str:
    """Slots with the same key share their limits."""
    return f"{llm.model}@{llm.api_base.rstrip('/')}" if llm.api_base else llm.model


def queue_of(llm: LlmConfig) -> tuple[str, int | None]:
    """The key of the queue that a model's calls wait in, and how many of them may be in flight."""
    if llm.is_embedded:  # They share the processor.
        return EMBEDDED_PREFIX, 1
    is_hosted = llm.model.endswith("cloud") or any("ollama.com" in each for each in addresses(llm))
    if look_up(llm.model).provider == OLLAMA and not is_hosted:
        # It answers one call at a time by default, and a call in its queue would use up its deadline there.
        return f"{OLLAMA}@{llm.api_base}", llm.max_concurrency or 1
    return limit_key(llm), llm.max_concurrency


class ModelLimiter:
    """The queue of one model."""

    def __init__(self, cancelled: threading.Event) -> None:
        self._cancelled = cancelled
        self._front = threading.Lock()  # Only its holder waits on `_changed`, so a change wakes one thread.
        self._changed = threading.Condition()
        self._most = math.inf
        self._window = math.inf  # Adaptive concurrency limit: halved by a 429, raised by one on each answer.
        self._in_flight = 0
        self._interval_s = 0.0
        self._next_start = 0.0
        self._slowed_at = -math.inf
        self._guessed_pause_s = _FIRST_PAUSE_S

    def restrict(self, max_concurrency: int | None, requests_per_minute: float | None) -> None:
        """Where slots disagree, the strictest limit holds for all."""
        with self._changed:
            self._most = min(self._most, max_concurrency or math.inf)
            self._interval_s = max(self._interval_s, 60 / (requests_per_minute or math.inf))

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._front, self._changed:
            while (wait_s := self._wait_s()) > 0:
                self._changed.wait(min(wait_s, threading.TIMEOUT_MAX))
            self._in_flight += 1
            self._next_start = time.monotonic() + self._interval_s
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify()

    def pause(self, seconds: float) -> None:
        with self._changed:
            self._next_start = max(self._next_start, time.monotonic() + seconds)

    def slow_down(self, sent_at: float, asked_s: float | None) -> None:
        """After a 429. Calls that were in flight together count as one refusal."""
        with self._changed:
            if sent_at < self._slowed_at:
                return
            self._slowed_at = time.monotonic()
            self._window = max(_NARROWEST_WINDOW, min(self._window, self._in_flight) // 2)
            if asked_s is None:
                self.pause(self._guessed_pause_s)
                self._guessed_pause_s = min(2 * self._guessed_pause_s, _LONGEST_GUESSED_PAUSE_S)

    def speed_up(self) -> None:
        with self._changed:
            self._window += 1
            self._guessed_pause_s = _FIRST_PAUSE_S
            self._changed.notify()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def _wait_s(self) -> float:
        if self._cancelled.is_set():
            raise Interrupted
        if self._in_flight >= min(self._most, self._window):
            return math.inf
        return self._next_start - time.monotonic()
