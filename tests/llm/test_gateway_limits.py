"""Turns, pauses and cancelling. Waits are checked only from below, so a slow machine can't fail them."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.utils import formatdate

import pytest

from slow_thinker.llm.limits import limit_key
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.llm_config import LlmConfig
from tests.support.standin import Answer
from tests.support.standin_calls import ask, open_line, question
from tests.support.standin_wires import WIRES


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


def ask_at_once(line, count, llm):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: ask(line.gateway, llm), range(count)))


def wait_until(condition):
    for _ in range(2000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


def test_limits_are_shared_by_model_and_address():
    def key(**settings):
        return limit_key(LlmConfig(model="openai/m", **settings))

    assert key(api_base="http://a/v1/", temperature=1) == key(api_base="http://a/v1") != key()


def test_hundreds_of_calls_are_in_flight_at_once(line):
    all_here = asyncio.Barrier(250)

    async def script(seen):
        await all_here.wait()

    line.provider.script = script
    assert {reply.outcome for reply in ask_at_once(line, 250, line.provider.llm(timeout_s=30))} == {"ok"}


def test_one_slots_concurrency_limit_holds_for_all(line):
    line.provider.delay = 0.1
    line.gateway.check(LlmConfig(**line.provider.llm(max_concurrency=2)), budgeted=False)
    assert len(ask_at_once(line, 8, line.provider.llm())) == 8
    assert line.provider.most_in_flight <= 2


def test_requests_are_spread_over_the_minute(line):
    started = time.monotonic()
    ask_at_once(line, 5, line.provider.llm(requests_per_minute=600))
    assert line.last.at - started >= 0.4


@pytest.mark.parametrize(
    ("wire", "answer"),
    [
        *((wire, Answer(status=429, headers={"Retry-After": "0.3"})) for wire in WIRES),
        ("openai", Answer(status=429, headers={"Retry-After-Ms": "300"})),
        ("anthropic", Answer(status=529, headers={"Retry-After": "0.3"})),
        (
            "gemini",
            Answer(status=429, body={"error": {"message": "Wait", "details": [{"retryDelay": "0.3s"}]}}),
        ),
        ("openai", Answer(status=429, headers={"Retry-After": "nan"})),
    ],
)
def test_a_pause_holds_for_the_next_caller(line, wire, answer):
    assert line.ask(answer, wire).failure == "overload"
    line.ask(None, wire, max_tokens=50)
    refused, following = line.provider.requests
    assert following.at - refused.at >= 0.3


@pytest.mark.parametrize(
    "wait", ["86400", formatdate(time.time() + 86400, usegmt=True)], ids=["seconds", "date"]
)
def test_an_absurd_wait_is_a_permanent_failure(line, wait):
    reply = line.ask(Answer(status=429, headers={"Retry-After": wait}))
    assert (reply.failure, "asks for a wait of" in reply.error) == ("permanent", True)
    assert line.ask().outcome == "ok"


def test_after_a_429_calls_come_back_a_few_at_a_time(line):
    line.ask(Answer(status=429, headers={"Retry-After": "0"}))
    line.provider.script = lambda seen: Answer(status=500, delay=0.2)
    ask_at_once(line, 12, line.provider.llm())
    assert line.provider.most_in_flight <= 4


def test_ollama_is_sent_one_call_at_a_time_so_that_its_queue_uses_up_no_deadline(line):
    line.provider.delay = 0.05
    models = [line.provider.llm(name, "ollama") for name in ("m1", "m2", "m1", "m2")]
    with ThreadPoolExecutor(4) as pool:
        assert {reply.outcome for reply in pool.map(lambda llm: ask(line.gateway, llm), models)} == {"ok"}
    assert line.provider.most_in_flight == 1
    assert (line.last.body["shift"], line.last.body["truncate"]) == (False, False)


def test_embedded_models_take_one_turn_between_them(line):
    def take_turn():
        with line.gateway.turn(LlmConfig(model="local/b.gguf")):
            return "taken"

    with ThreadPoolExecutor(1) as pool:
        with line.gateway.turn(LlmConfig(model="local/a.gguf")):
            second = pool.submit(take_turn)
            with pytest.raises(TimeoutError):
                second.result(0.2)
        assert second.result(20) == "taken"


@pytest.mark.parametrize("wire", WIRES)
def test_cancel_ends_calls_and_waits_and_hangs_up(line, wire):
    line.provider.delay = 600
    llm = line.provider.llm(wire=wire, max_concurrency=2)
    with ThreadPoolExecutor(5) as pool, ExitStack() as finally_:
        finally_.callback(line.gateway.cancel)
        calls = [pool.submit(ask, line.gateway, llm) for _ in range(5)]
        wait_until(lambda: line.provider.in_flight == 2)
    replies = [call.result() for call in calls if not isinstance(call.exception(), Interrupted)]
    assert [(reply.outcome, reply.cost_usd) for reply in replies] == [("interrupted", None)] * 2
    wait_until(lambda: line.provider.in_flight == 0)
    unsent = line.gateway.send(line.gateway.prepare(LlmConfig(**llm), question()))
    assert (unsent.outcome, unsent.cost_usd, len(line.provider.requests)) == ("interrupted", 0, 2)


def test_closing_the_gateway_ends_a_call_that_nobody_waits_for():
    with ThreadPoolExecutor(1) as pool, open_line() as line:
        line.provider.delay = 600
        call = pool.submit(ask, line.gateway, line.provider.llm())
        wait_until(lambda: line.provider.in_flight)
    assert call.result().outcome == "interrupted"
    line.gateway.cancel()
