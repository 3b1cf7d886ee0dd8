"""The one way to call a model. It never retries, and doesn't read the answers."""

import asyncio
import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import Context
from typing import Any, Self

import anyio
from anyio.from_thread import start_blocking_portal

from slow_thinker.llm.catalog import OPENROUTER, look_up
from slow_thinker.llm.embedded import runtime
from slow_thinker.llm.extra_body import ExtendedCapture
from slow_thinker.llm.faults import Fault, Overdue, diagnose
from slow_thinker.llm.http_capture import HttpCapture, current_capture
from slow_thinker.llm.keys import check_keys, key_for, keys_in_use, route_from_env_file
from slow_thinker.llm.library import Transport, complete
from slow_thinker.llm.limits import ModelLimiter, limit_key, queue_of
from slow_thinker.llm.pricing import cost_of, price_of
from slow_thinker.llm.replies import BLANK_USAGE, read_response
from slow_thinker.llm.request_building import EMBEDDED_MAX_TOKENS, arguments, build_request, check_settings
from slow_thinker.llm.sent_settings import settings_sent
from slow_thinker.llm.usage import read_usage
from slow_thinker.llm.variables import api_base, filled
from slow_thinker.models.base import storable
from slow_thinker.models.call import OutputMode
from slow_thinker.models.errors import InputError, Interrupted
from slow_thinker.models.exchange import Question, Reply, Request
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.request_extras import variables_in
from slow_thinker.secrecy import keys_in_environment, looks_real, redact

_QUOTED_CHARS = 1500
_PAUSE_AFTER_A_BARE_429_S = 2


class Gateway:
    """Used from many threads at once. All calls run on one event loop, and so share their connections."""

    def __init__(self, on_pause: Callable[[str, float], None] | None = None) -> None:
        """`on_pause(limit_key, seconds)` is called when a provider asks us to slow down."""
        self._on_pause = on_pause
        self.blocks: dict[str, str] = {}  # Keys, by the name of their Prefect Secret block.
        self.keys_in_use: dict[str, str] = {}  # By where they come from. Replaced, never changed in place.
        self.cancelled = threading.Event()
        self._lock = threading.Lock()
        self._limiters: dict[str, ModelLimiter] = {}
        self._refused_modes: dict[str, set[OutputMode]] = defaultdict(set)
        self._refused_settings: dict[tuple[object, ...], set[str]] = defaultdict(set)
        self._output_limits: dict[str, int] = {}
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
        self._limiter(llm)
        if llm.is_embedded:
            runtime.check_name(llm.model)
            return
        check_keys(llm, self.blocks)
        with self._lock:  # From now on they are redacted, whichever model echoes them.
            self.keys_in_use = self.keys_in_use | keys_in_use(llm, self.blocks)
        check_settings(llm, budgeted=budgeted)
        if budgeted and price_of(llm) is None:
            is_routed = look_up(llm.model).provider == OPENROUTER
            why = (
                ": OpenRouter's list of models can't be reached, or has no fixed price under that name"
                * is_routed
            )
            raise InputError(
                f"A budget can't be kept, as the price of {llm.model} is unknown{why}. Give that model a `price`, "
                'such as {"input_per_mtok": 1.0, "output_per_mtok": 5.0}, or remove budget_usd.'
            )

    def warm_up(self, llms: Iterable[LlmConfig]) -> None:
        """Downloads and loads the embedded ones, so that no call's deadline is spent on that."""
        for llm in llms:
            if llm.is_embedded:
                runtime.endpoint(llm)

    def turn(self, llm: LlmConfig) -> AbstractContextManager[None]:
        """Waits until the model's limits allow a call. Raises Interrupted once cancelled."""
        return self._limiter(llm).turn()

    def prepare(self, llm: LlmConfig, question: Question) -> Request:
        modes = look_up(llm.model).output_modes
        with self._lock:
            mode = next(each for each in modes if each not in self._refused_modes[limit_key(llm)])
            refused = set(self._refused_settings[_sampling_key(llm)])
        return build_request(llm, question, mode, refused, self._output_limits.get(limit_key(llm)))

    def send(self, request: Request) -> Reply:
        """Makes one HTTP request. A failure is returned in the reply, not raised."""
        llm = request.llm
        if self.cancelled.is_set():
            return _interrupted(0)
        capture = ExtendedCapture(self._transports, blank_usage=BLANK_USAGE.get(request.provider, {}))
        started, response = time.monotonic(), None
        try:
            address = self._address(llm)
            capture.extra_body, capture.withheld = filled(llm.extra_body or {}, llm), self._withheld(llm)
            # The loop's timers would keep the caller's context alive, and with it a whole run.
            response = Context().run(
                self._portal.call, self._complete, arguments(request) | address, capture, _deadline_s(request)
            )
            reply = read_response(request, capture, response)
            self._limiter(llm).speed_up()
        except Interrupted:
            reply = _interrupted(cost_of(llm, None))
        except Exception as error:
            fault = diagnose(request, capture, error)
            self._learn(request, fault, started)
            reply = self._failed(request, fault, read_usage(request, capture, response))
        return self._for_the_record(reply, capture, time.monotonic() - started)

    def cancel(self) -> None:
        """Ends all calls and waits at once. Safe in any thread, and in a signal handler."""
        if not self.cancelled.is_set():
            self.cancelled.set()
        if self._loop:
            with suppress(RuntimeError):  # The loop has closed, so nothing is in flight.
                self._loop.call_soon_threadsafe(self._abort)

    async def _complete(self, given: dict[str, Any], capture: HttpCapture, deadline_s: float) -> Any:
        if self.cancelled.is_set():
            raise Interrupted
        current_capture.set(capture)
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
        for limiter in list(self._limiters.values()):
            limiter.wake()

    async def _close(self) -> None:
        if self._scopes:  # A straggler that nobody waits for.
            self.cancel()
        while self._scopes:
            await anyio.sleep(0.01)
        for transport in self._transports:
            await transport.aclose()

    def _limiter(self, llm: LlmConfig) -> ModelLimiter:
        key, most = queue_of(llm)
        with self._lock:
            limiter = self._limiters.get(key) or self._limiters.setdefault(key, ModelLimiter(self.cancelled))
        limiter.restrict(most, llm.requests_per_minute)
        return limiter

    def _address(self, llm: LlmConfig) -> dict[str, Any]:
        if llm.is_embedded:
            endpoint = runtime.endpoint(llm)
            return {"api_base": endpoint.api_base, "api_key": endpoint.api_key}
        headers = {"extra_headers": filled(llm.extra_headers, llm)} if llm.extra_headers else {}
        return {"api_base": api_base(llm), "api_key": key_for(llm, self.blocks), **headers}

    def _withheld(self, llm: LlmConfig) -> set[str]:
        """LiteLLM falls back on other variables, and a server that isn't the provider's must get none of those."""
        if llm.is_embedded or not (llm.api_base or route_from_env_file(llm)):
            return set()
        own = " ".join(keys_in_use(llm, self.blocks).values())
        return {key for key in keys_in_environment().values() if looks_real(key) and key not in own}

    def _learn(self, request: Request, fault: Fault, sent_at: float) -> None:
        """Remembers what was refused, not how often, so concurrent refusals step down only once."""
        llm = request.llm
        with self._lock:
            if fault.failure == "format":
                self._refused_modes[limit_key(llm)].add(request.output_mode)
            if fault.setting:
                self._refused_settings[_sampling_key(llm)].add(fault.setting)
            if limit := fault.output_limit:
                self._output_limits[limit_key(llm)] = min(
                    limit, self._output_limits.get(limit_key(llm), limit)
                )
        if fault.pause_s:
            self._limiter(llm).pause(fault.pause_s)
        if fault.rate_limited:
            self._limiter(llm).slow_down(sent_at, fault.pause_s)
        if self._on_pause and (fault.pause_s or fault.rate_limited):
            self._on_pause(limit_key(llm), fault.pause_s or _PAUSE_AFTER_A_BARE_429_S)

    def _failed(self, request: Request, fault: Fault, counted: dict[str, Any]) -> Reply:
        # Redact every ${VAR} value from errors only: in a plan, such a value may be an ordinary word.
        named = (os.getenv(name, "").strip() for name in variables_in(request.llm.model_dump()))
        secrets = {*self.keys_in_use.values(), *keys_in_environment().values(), *named}
        # Redacted before it is shortened, or half a key could stay.
        cause = redact(fault.cause, (each for each in secrets if len(each) > 3))
        return Reply(
            outcome=fault.outcome,
            failure=fault.failure if fault.outcome == "failed" else None,
            error=f"{' '.join(cause.split())[:_QUOTED_CHARS].rstrip('.')}. {fault.advice}",
            reply=fault.reply,
            duration_s=0,
            **({"cost_usd": 0} if fault.free else counted),
        )

    def _for_the_record(self, reply: Reply, capture: HttpCapture, duration_s: float) -> Reply:
        keys = list(filter(looks_real, self.keys_in_use.values()))
        texts = reply.model_dump(include={"error", "reply", "thinking", "finish_reason"}, exclude_none=True)
        cleaned = {name: storable(redact(text, keys)) for name, text in texts.items()}
        sent = json.loads(redact(json.dumps(settings_sent(capture)), keys))
        return reply.model_copy(update={**cleaned, "duration_s": duration_s, "settings_sent": sent})


def _sampling_key(llm: LlmConfig) -> tuple[object, ...]:
    """A model that refuses one value may take another, which a study's other arm may be testing."""
    return limit_key(llm), llm.temperature, llm.top_p, llm.reasoning_effort


def _interrupted(cost_usd: float | None) -> Reply:
    return Reply(outcome="interrupted", error=str(Interrupted()), duration_s=0, cost_usd=cost_usd)


def _deadline_s(request: Request) -> float:
    """The default deadline grows with an embedded model's work: 5 tokens a second read, and 1 written."""
    llm = request.llm
    if not (llm.is_embedded and llm.timeout_s == LlmConfig.model_fields["timeout_s"].default):
        return llm.timeout_s
    input_tokens = sum(len(message.content) for message in request.messages) / 4
    return llm.timeout_s + input_tokens / 5 + (llm.max_tokens or EMBEDDED_MAX_TOKENS)
