"""Prices, costs and worst cases."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.llm.gateway import Gateway
from slow_thinker.llm.library import litellm
from slow_thinker.llm.pricing import cost_of, price_of, worst_case
from slow_thinker.llm.reservation import reservation_for
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import DEFAULT_MODEL, LlmConfig
from tests.support.standin import Answer
from tests.support.standin_calls import ask, open_line, question
from tests.support.standin_wires import WIRES

LISTED = ["anthropic/claude-sonnet-4-5", "openai/gpt-5", "gemini/gemini-2.5-pro", "dashscope/qwen-flash"]


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


@pytest.fixture(autouse=True, scope="module")
def no_redirection():
    with pytest.MonkeyPatch.context() as patch:
        for provider in ("OPENAI", "ANTHROPIC", "GEMINI"):
            patch.delenv(f"{provider}_BASE_URL", raising=False)
            patch.delenv(f"{provider}_API_BASE", raising=False)
        yield


def test_a_listed_price_holds_only_at_the_provider(monkeypatch):
    listed = price_of(LlmConfig(model="openai/gpt-5"))
    assert (listed.input_per_mtok, listed.output_per_mtok) == (1.25, 10)
    assert price_of(LlmConfig(model="gpt-5", api_base="https://api.openai.com/v1")) == listed
    assert price_of(LlmConfig(model="openai/gpt-5", api_base="http://127.0.0.1:1/v1")) is None
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert price_of(LlmConfig(model="openai/gpt-5")) is None


@pytest.mark.parametrize(
    "model", ["anthropic/claude-sonnet-99", "openai/claude-sonnet-4-5", "ollama/llama3", "perplexity/sonar"]
)
def test_an_unknown_price_is_not_zero(model):
    assert price_of(LlmConfig(model=model)) is None


def test_the_embedded_model_is_free():
    assert cost_of(LlmConfig(model=DEFAULT_MODEL), None) == 0


def test_a_listed_model_is_charged_by_its_tier(line, monkeypatch):
    monkeypatch.setattr(litellm, "api_base", line.provider.url)  # Stands in for the provider's own address.
    monkeypatch.setenv("MY_KEY", "x")
    llm = {"model": "gemini/gemini-2.5-pro", "api_key_env": "MY_KEY"}
    for prompt, cost in [(100_000, 0.125 + 0.01), (300_000, 0.75 + 0.015)]:
        line.provider.script = lambda seen, n=prompt: Answer(
            usage={"input": n, "output": 1000, "reasoning": 400}
        )
        assert ask(line.gateway, llm).cost_usd == pytest.approx(cost)


@pytest.mark.parametrize("wire", ["openai", "anthropic", "gemini"])
def test_cached_and_reasoning_tokens_count_once(line, wire):
    price = {"input_per_mtok": 1, "output_per_mtok": 5, "cached_input_per_mtok": 0.1}
    usage = {"input": 1000, "output": 200, "cached": 600, "reasoning": 150}
    reply = line.ask(Answer(usage=usage, thinking="Hm."), wire, price=price)
    assert (reply.input_tokens, reply.output_tokens, reply.cached_tokens) == (1000, 200, 600)
    assert reply.reasoning_tokens == (None if wire == "anthropic" else 150)  # Never an estimate.
    assert reply.cost_usd == pytest.approx((400 + 60 + 1000) / 1e6)


def test_a_cache_write_costs_more(line):
    reply = line.ask(Answer(usage={"input": 1000, "output": 200, "cache_write": 800}), "anthropic")
    assert reply.cost_usd == pytest.approx((200 + 1000 + 1000) / 1e6)


@pytest.mark.parametrize(
    ("usage", "output"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}, 105),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, None),
        ({"prompt_tokens": 10}, None),
        ({"prompt_tokens": 10, "completion_tokens": -5}, None),
        ({"prompt_tokens": 10**30, "completion_tokens": 5}, None),
    ],
)
def test_odd_usage_gives_no_wrong_figure(line, usage, output):
    choice = {"index": 0, "message": {"role": "assistant", "content": "Yes"}, "finish_reason": "stop"}
    reply = line.ask(Answer(body={"choices": [choice], "usage": usage}))
    assert (reply.outcome, reply.output_tokens, reply.cost_usd is None) == ("ok", output, output is None)


def test_without_a_price_only_a_refusal_has_a_known_cost_and_with_a_zero_price_all_do(line):
    free = {"input_per_mtok": 0, "output_per_mtok": 0}
    for answer, unpriced_cost in [(None, None), (Answer(status=400), 0), (Answer(drop=True), None)]:
        assert line.ask(answer, price=None).cost_usd == unpriced_cost
        assert line.ask(answer, price=free).cost_usd == 0


def test_a_budget_needs_a_price(line):
    with pytest.raises(InputError, match="`price`"):
        line.gateway.check(LlmConfig(**line.provider.llm(price=None)), budgeted=True)


@pytest.mark.parametrize("wire", WIRES)
def test_a_reply_capped_to_a_grant_costs_no_more_than_it(line, wire):
    llm = LlmConfig(**line.provider.llm(wire=wire, reasoning_effort="high"))
    request, cap = reservation_for(line.gateway.prepare(llm, question("語" * 3000))).within(0.1)
    line.provider.script = lambda seen: Answer(
        usage={"input": (size := len(seen.text.encode()) + 500), "cache_write": size, "output": cap}
    )
    reply = line.gateway.send(request)
    assert cap in reply.settings_sent.values()
    assert reply.cost_usd <= 0.1 < 1.1 * reply.cost_usd


@pytest.mark.parametrize(("model", "limit"), [("openai/gpt-5", None), (DEFAULT_MODEL, 2048)])
def test_the_default_reply_limit(model, limit):
    assert Gateway().prepare(LlmConfig(model=model), question()).settings.get("max_tokens") == limit


def test_a_model_that_may_write_half_a_million_tokens_needs_only_cents_to_start():
    reservation = reservation_for(Gateway().prepare(LlmConfig(model="xai/grok-4.7"), question()))
    assert reservation.least_usd < reservation.ample_usd < 0.15 < 3 < reservation.most_usd


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(LISTED), st.integers(1, 900_000), st.integers(1, 60_000), st.floats(0, 1))
def test_no_listed_cost_passes_its_worst_case(model, read, written, share):
    llm = LlmConfig(model=model)
    usage = litellm.Usage(read, written, read + written, cache_creation_input_tokens=int(read * share))
    prompt_usd, token_usd = worst_case(llm, read)
    assert 0 < cost_of(llm, usage) <= (prompt_usd + written * token_usd) * (1 + 1e-9)
