"""The one way to call a model. It never retries, and doesn't read the answers."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import Context
from typing import Any, Self

import anyio
from anyio.from_thread import start_blocking_portal

from slow_thinker.llm.catalog import look_up
from slow_thinker.llm.embedded import runtime
from slow_thinker.llm.faults import Fault, Overdue, diagnose
from slow_thinker.llm.fitting import EMBEDDED_MAX_TOKENS, arguments, check_settings, fit
from slow_thinker.llm.keys import Secrets, check_key, key_for
from slow_thinker.llm.library import Transport, complete
from slow_thinker.llm.limits import Lane, limit_key
from slow_thinker.llm.pricing import cost_of, price_of
from slow_thinker.llm.replies import BLANK_USAGE, read_response, read_usage, settings_sent
from slow_thinker.llm.wire import Wire, current_wire
from slow_thinker.models.base import storable
from slow_thinker.models.call import OutputMode
from slow_thinker.models.errors import InputError, Interrupted
from slow_thinker.models.exchange import Question, Reply, Request
from slow_thinker.models.llm_config import EMBEDDED_PREFIX, LlmConfig

_QUOTED_CHARS = 1500
_PAUSE_AFTER_A_BARE_429_S = 2


class Gateway:
    """Used from many threads at once. All calls run on one event loop, and so share their connections."""

    def __init__(self, on_pause: Callable[[str, float], None] | None = None) -> None:
        """`on_pause` hears of a model's limit key and a wait in seconds when its provider asks us to slow down."""
        self._on_pause = on_pause
        self.keys: dict[str, str] = {}  # By the name of their Prefect Secret block.
        self.cancelled = threading.Event()
        self._lock = threading.Lock()
        self._lanes: dict[str, Lane] = {}
        self._refused_modes: dict[str, set[OutputMode]] = defaultdict(set)
        self._refused_settings: dict[tuple[object, ...], set[str]] = defaultdict(set)
        self._named_keys: set[str] = set()
        self._scopes: set[anyio.CancelScope] = set()
        self._transports: set[Transport] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._portal = self._exits.enter_context(start_blocking_portal(name="gateway"))
        self._loop = self._portal.call(asyncio.get_running_loop)
        return self

    def __exit__(self, *_: object) -> None:
        with self._exits:
            self._portal.call(self._close)

    def check(self, llm: LlmConfig, *, budgeted: bool) -> None:
        """Raises InputError for whatever would make every call fail. Calls no model."""
        self._lane(llm)
        if llm.is_embedded:
            runtime.check_name(llm.model)
            return
        check_key(llm, self.keys)
        self._address(llm)  # From now on its key is redacted, whichever model echoes it.
        check_settings(llm, budgeted=budgeted)
        if budgeted and price_of(llm) is None:
            raise InputError(
                f"A budget can't be kept, as the price of {llm.model} is unknown. Give that model a `price`, "
                'such as {"input_per_mtok": 1.0, "output_per_mtok": 5.0}, or remove budget_usd.'
            )

    def warm_up(self, llm: LlmConfig) -> None:
        """Downloads and loads an embedded model, so that no call's deadline is spent on that."""
        self._address(llm)

    def turn(self, llm: LlmConfig) -> AbstractContextManager[None]:
        """Waits until the model's limits allow a call. Raises Interrupted once cancelled."""
        return self._lane(llm).turn()

    def prepare(self, llm: LlmConfig, question: Question, *, budgeted: bool) -> Request:
        modes = look_up(llm.model).output_modes
        with self._lock:
            mode = next(each for each in modes if each not in self._refused_modes[limit_key(llm)])
            refused = set(self._refused_settings[_sampling_key(llm)])
        return fit(llm, question, mode, refused, budgeted=budgeted)

    def send(self, request: Request) -> Reply:
        """One HTTP request. Whatever goes wrong is told in the reply."""
        llm = request.llm
        if self.cancelled.is_set():
            return _interrupted(_cost_if_free(llm))
        wire = Wire(self._transports, blank_usage=BLANK_USAGE.get(request.provider, {}))
        started, response = time.monotonic(), None
        try:
            address = self._address(llm)
            if address["api_base"]:
                wire.withheld = {key for key in self._secrets().keys if key not in (address["api_key"] or "")}
            # The loop's timers would keep the caller's context alive, and with it a whole run.
            response = Context().run(
                self._portal.call, self._complete, arguments(request) | address, wire, _deadline_s(request)
            )
            reply = read_response(request, wire, response)
            self._lane(llm).speed_up()
        except Interrupted:
            reply = _interrupted(cost_of(llm, None))
        except Exception as error:
            fault = diagnose(request, wire, error)
            self._learn(request, fault, started)
            reply = self._failed(request, fault, read_usage(request, wire, response))
        return self._for_the_record(reply, wire, time.monotonic() - started)

    def cancel(self) -> None:
        """Ends all calls and waits at once. Safe in any thread, and in a signal handler."""
        if not self.cancelled.is_set():
            self.cancelled.set()
        if self._loop:
            with suppress(RuntimeError):  # The loop has closed, so nothing is in flight.
                self._loop.call_soon_threadsafe(self._abort)

    async def _complete(self, given: dict[str, Any], wire: Wire, deadline_s: float) -> Any:
        if self.cancelled.is_set():
            raise Interrupted
        current_wire.set(wire)
        with anyio.move_on_after(deadline_s) as scope:
            self._scopes.add(scope)
            try:
                # LiteLLM's timeout is for each read, so it is set never to come first.
                return await complete(given, min(2 * deadline_s, threading.TIMEOUT_MAX))
            finally:
                self._scopes.remove(scope)
        raise Interrupted if self.cancelled.is_set() else Overdue(deadline_s)

    def _abort(self) -> None:
        for scope in self._scopes:
            scope.cancel()
        for lane in list(self._lanes.values()):
            lane.wake()

    async def _close(self) -> None:
        if self._scopes:  # A straggler that nobody waits for.
            self.cancel()
        while self._scopes:
            await anyio.sleep(0.01)
        for transport in self._transports:
            await transport.aclose()

    def _lane(self, llm: LlmConfig) -> Lane:
        # Embedded models share the processor, so they share a queue.
        key, most = (EMBEDDED_PREFIX, 1) if llm.is_embedded else (limit_key(llm), llm.max_concurrency)
        with self._lock:
            lane = self._lanes.get(key) or self._lanes.setdefault(key, Lane(self.cancelled))
        lane.restrict(most, llm.requests_per_minute)
        return lane

    def _address(self, llm: LlmConfig) -> dict[str, str | None]:
        api_base: str | None
        api_key: str | None
        if llm.is_embedded:
            endpoint = runtime.endpoint(llm)
            api_base, api_key = endpoint.api_base, endpoint.api_key
        else:
            api_base, api_key = llm.api_base, key_for(llm, self.keys)
        if api_key:
            with self._lock:
                self._named_keys.add(api_key)
        return {"api_base": api_base, "api_key": api_key}

    def _secrets(self) -> Secrets:
        with self._lock:
            keys = [*self._named_keys, *self.keys.values()]
        return Secrets(keys)

    def _learn(self, request: Request, fault: Fault, sent_at: float) -> None:
        """Remembers what was refused, not how often, so concurrent refusals step down only once."""
        llm = request.llm
        with self._lock:
            if fault.failure == "format":
                self._refused_modes[limit_key(llm)].add(request.output_mode)
            if fault.setting:
                self._refused_settings[_sampling_key(llm)].add(fault.setting)
        if fault.pause_s:
            self._lane(llm).pause(fault.pause_s)
        if fault.rate_limited:
            self._lane(llm).slow_down(sent_at, fault.pause_s)
        if self._on_pause and (fault.pause_s or fault.rate_limited):
            self._on_pause(limit_key(llm), fault.pause_s or _PAUSE_AFTER_A_BARE_429_S)

    def _failed(self, request: Request, fault: Fault, counted: dict[str, Any]) -> Reply:
        if fault.free:
            counted = {"cost_usd": _cost_if_free(request.llm)}
        # Redacted before it is shortened, or half a key could stay.
        cause = " ".join(self._secrets().redact_error(fault.cause).split())[:_QUOTED_CHARS].rstrip(".")
        error = f"{cause}. {fault.advice}"
        return Reply(outcome="failed", failure=fault.failure, error=error, duration_s=0, **counted)

    def _for_the_record(self, reply: Reply, wire: Wire, duration_s: float) -> Reply:
        secrets = self._secrets()
        texts = reply.model_dump(include={"error", "reply", "thinking", "finish_reason"}, exclude_none=True)
        cleaned = {name: storable(secrets.redact(text)) for name, text in texts.items()}
        return reply.model_copy(
            update={**cleaned, "duration_s": duration_s, "settings_sent": settings_sent(wire)}
        )


def _sampling_key(llm: LlmConfig) -> tuple[object, ...]:
    """A model that refuses one value may take another, which a study's other arm may be testing."""
    return limit_key(llm), llm.temperature, llm.top_p, llm.reasoning_effort


def _interrupted(cost_usd: float | None) -> Reply:
    return Reply(outcome="interrupted", error=str(Interrupted()), duration_s=0, cost_usd=cost_usd)


def _cost_if_free(llm: LlmConfig) -> float | None:
    return None if price_of(llm) is None else 0


def _deadline_s(request: Request) -> float:
    """The default deadline grows with an embedded model's work: 5 tokens a second read, and 1 written."""
    llm = request.llm
    if not (llm.is_embedded and llm.timeout_s == LlmConfig.model_fields["timeout_s"].default):
        return llm.timeout_s
    input_tokens = sum(len(message.content) for message in request.messages) / 4
    return llm.timeout_s + input_tokens / 5 + (llm.max_tokens or EMBEDDED_MAX_TOKENS)
