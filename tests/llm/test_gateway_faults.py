"""Providers' faults, through LiteLLM and HTTP. Each attempt is checked to make exactly one request."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from slow_thinker.llm.http_capture import MAX_REPLY_BYTES
from slow_thinker.models.llm_config import LlmConfig
from tests.support.standin import ALL_WIRES, Answer
from tests.support.standin_calls import VOTE_SCHEMA, ask, open_line, question
from tests.support.standin_wires import WIRES

every_wire = pytest.mark.parametrize("wire", WIRES)
every_dialect = pytest.mark.parametrize("wire", ALL_WIRES)


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


@every_wire
def test_a_healthy_call(line, wire):
    reply = line.ask(Answer(usage=(1000, 200), thinking="Hm."), wire, temperature=0.5, max_tokens=777)
    assert (reply.outcome, reply.thinking, json.loads(reply.reply)["choice"]) == ("ok", "Hm.", 1)
    assert (reply.input_tokens, reply.output_tokens, reply.cost_usd) == (1000, 200, 0.002)
    assert (line.last.mode, line.last.schema_name) == ("schema", "vote")
    kind = "tool" if wire == "anthropic" else "json_schema"
    assert sorted(reply.settings_sent.values(), key=str) == [0.5, 777, kind]


@every_dialect
@pytest.mark.parametrize(
    ("status", "said", "failure", "cost", "advice"),
    [
        (400, "Bad field; see the rate limit page", "permanent", 0, "settings"),
        (401, "Who are you", "permanent", 0, "api_key_env"),
        (402, "Pay first", "permanent", 0, "no credit"),
        (400, "Your credit balance is too low", "permanent", 0, "no credit"),
        (404, "No such model", "permanent", 0, "model's name"),
        (408, "Too slow", "transient", None, "resume"),
        (400, "prompt is too long: 300000 tokens > 200000 maximum", "permanent", 0, "Shorten"),
        (400, "The maximum context length is 8192, counting response_format", "permanent", 0, "Shorten"),
        (400, "The input token count (9) exceeds the maximum", "permanent", 0, "Shorten"),
        (429, "Request too large for m1 on tokens per min", "permanent", 0, "Shorten"),
        (422, "Unprocessable", "permanent", 0, "settings"),
        (429, "Slow down", "overload", 0, "requests_per_minute"),
        (500, "Oops", "transient", None, "resume"),
        (502, "Bad gateway", "transient", None, "resume"),
        (503, "Try later", "overload", 0, "resume"),
        (529, "Overloaded", "overload", 0, "resume"),
        (200, "Upstream went away", "transient", None, "resume"),
    ],
)
def test_an_error_is_classed_and_quoted(line, wire, status, said, failure, cost, advice):
    reply = line.ask(Answer(status=status, error=said), wire)
    assert (reply.outcome, reply.failure, reply.cost_usd) == ("failed", failure, cost)
    assert said in reply.error
    assert advice in reply.error


def test_an_empty_account_is_told_from_a_passing_limit(line):
    said = "You exceeded your current quota, please check your plan and billing details."

    def quota(name):
        details = [{"violations": [{"quotaId": name}]}, {"retryDelay": "0s"}]
        return Answer(status=429, body={"error": {"code": 429, "message": said, "details": details}})

    empty = Answer(status=429, body={"error": {"message": said, "code": "insufficient_quota"}})
    assert line.ask(empty).failure == "permanent"
    assert line.ask(quota("GenerateRequestsPerMinutePerProject"), "gemini").failure == "overload"
    assert line.ask(quota("GenerateRequestsPerDayPerProject"), "gemini").failure == "permanent"


def test_an_error_inside_a_200_goes_by_its_own_code_but_may_have_cost_something(line):
    reply = line.ask(Answer(body={"error": {"code": 403, "message": "Not for you"}}))
    assert (reply.failure, reply.cost_usd) == ("permanent", None)


@every_wire
@pytest.mark.parametrize(
    "answer",
    [
        Answer(drop=True),
        Answer(cut=True),
        *(Answer(body=body) for body in ("<html>", "", "[]", "{}", b"\xff")),
    ],
)
def test_a_broken_reply_is_transient_and_of_unknown_cost(line, wire, answer):
    reply = line.ask(answer, wire)
    assert (reply.outcome, reply.failure, reply.cost_usd) == ("failed", "transient", None)


@every_wire
def test_no_choices_is_no_answer(line, wire):
    reply = line.ask(Answer(no_choices=True), wire)
    assert reply.outcome == ("empty" if wire == "anthropic" else "failed")
    assert reply.cost_usd != 0


@every_dialect
def test_an_answer_without_usage_is_kept_at_an_unknown_cost(line, wire):
    reply = line.ask(Answer(usage=False), wire)
    assert (reply.outcome, reply.input_tokens, reply.output_tokens, reply.cost_usd) == (
        "ok",
        None,
        None,
        None,
    )


@every_wire
def test_the_deadline_ends_a_dripping_reply(line, wire):
    line.ask(None, wire)  # A first call loads code, which could use up the deadline before any request.
    reply = line.ask(Answer(drip=0.05), wire, timeout_s=0.8)
    assert (reply.failure, reply.cost_usd) == ("permanent", None)
    assert "--set timeout_s=2`" in reply.error


@every_wire
def test_no_connection_costs_nothing(line, wire):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        reply = ask(line.gateway, line.provider.llm(wire=wire, api_base=address))
    assert (reply.failure, reply.cost_usd) == ("transient", 0)
    assert "No connection" in reply.error


@every_dialect
def test_a_cut_off_or_empty_reply_is_paid_for(line, wire):
    cut = line.ask(Answer(content='{"justi', finish_reason="length", usage=(1000, 200)), wire)
    assert (cut.outcome, cut.reply, cut.cost_usd) == ("truncated", '{"justi', 0.002)
    empty = line.ask(Answer(content="", usage=(1000, 200)), wire)
    assert (empty.outcome, empty.cost_usd) == ("empty", 0.002)


@pytest.mark.parametrize(
    ("wire", "finish", "outcome"),
    [
        ("openai", "refusal", "refused"),
        ("anthropic", "refusal", "refused"),
        ("anthropic", "model_context_window_exceeded", "truncated"),
        ("openai", "content_filter", "filtered"),
        ("gemini", "content_filter", "filtered"),
        ("gemini", "RECITATION", "filtered"),
        ("openai", "error", "failed"),
    ],
)
def test_the_finish_reason_decides_the_outcome(line, wire, finish, outcome):
    reply = line.ask(Answer(content="No.", finish_reason=finish, usage=(1000, 200)), wire)
    assert (reply.outcome, reply.cost_usd) == (outcome, 0.002)


def test_a_prompt_that_gemini_blocks_is_filtered(line):
    usage = {"promptTokenCount": 1000, "totalTokenCount": 1000}
    reply = line.ask(
        Answer(body={"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}), "gemini"
    )
    assert (reply.outcome, reply.cost_usd) == ("filtered", 0.001)


@pytest.mark.parametrize(
    ("wire", "words", "counted", "settings", "outcome"),
    [
        ("ollama", 6000, 4096, {}, "failed"),
        ("ollama", 6000, 700, {}, "failed"),
        ("ollama", 900, 1024, {"context_tokens": 1024}, "failed"),
        ("openai", 6000, 2050, {}, "failed"),
        ("ollama", 3000, 4096, {}, "ok"),
        ("openai", 6000, 1000, {}, "ok"),
    ],
)
def test_a_silently_cut_prompt_fails_and_is_paid_for(line, wire, words, counted, settings, outcome):
    reply = line.ask(Answer(usage=(counted, 10)), wire, question("word " * words), **settings)
    assert (reply.outcome, reply.failure) == (outcome, "permanent" if outcome == "failed" else None)
    assert reply.cost_usd > 0


def test_ollama_is_asked_for_its_context_and_not_to_cut(line):
    reply = line.ask(None, "ollama", model="ollama/some-model", context_tokens=9000)
    assert (line.last.body["truncate"], reply.settings_sent["num_ctx"]) == (False, 9000)


@every_dialect
def test_a_refused_format_steps_down_and_ends(line, wire):
    refusal = Answer(status=400, error="This response_format type is unavailable now")
    modes = ["schema", "prompt"] if wire == "anthropic" else ["schema", "json", "prompt"]
    failures = [line.ask(refusal, wire).failure for _ in modes]
    assert failures == ["format"] * (len(modes) - 1) + ["permanent"]
    assert [seen.mode for seen in line.provider.requests] == modes
    assert line.ask(None, wire).settings_sent["response_format"] == "text"
    assert line.last.schema == VOTE_SCHEMA
    line.ask(None, wire, name="gemini-2.5-pro")
    assert line.last.mode == "schema"


def test_concurrent_refusals_step_down_once(line):
    line.provider.script = lambda seen: Answer(status=400, error="json_schema is not supported")
    llm = LlmConfig(**line.provider.llm())
    requests = [line.gateway.prepare(llm, question()) for _ in range(5)]
    with ThreadPoolExecutor(5) as pool:
        assert {reply.failure for reply in pool.map(line.gateway.send, requests)} == {"format"}
    assert line.gateway.prepare(llm, question()).output_mode == "json"


@every_wire
def test_a_refused_temperature_is_dropped_once(line, wire):
    refusal = Answer(status=400, error="Unsupported value: 'temperature' does not support 0.3")
    first, second = (line.ask(refusal, wire, temperature=0.3) for _ in range(2))
    assert (first.failure, first.settings_sent["temperature"]) == ("sampling", 0.3)
    assert (second.failure, second.settings_sent.get("temperature")) == ("permanent", None)
    assert line.ask(None, wire, temperature=1).settings_sent["temperature"] == 1


def test_where_only_one_sampling_setting_is_allowed_the_temperature_stays(line):
    line.ask(
        Answer(status=400, error="`temperature` and `top_p` cannot both be specified"),
        temperature=0.3,
        top_p=0.9,
    )
    assert line.ask(temperature=0.3, top_p=0.9).settings_sent.keys() == {"temperature", "response_format"}


def test_a_setting_that_litellm_drops_is_not_recorded_as_sent(line):
    reply = line.ask(name="gpt-5", temperature=0.3, reasoning_effort="low")
    assert reply.settings_sent == {"reasoning_effort": "low", "response_format": "json_schema"}


@pytest.mark.parametrize("packed", [False, True])
def test_a_huge_reply_is_refused(line, packed):
    body = b" " * (MAX_REPLY_BYTES + 1)
    answer = (
        Answer(body=gzip.compress(body), headers={"Content-Encoding": "gzip"})
        if packed
        else Answer(body=body)
    )
    reply = line.ask(answer)
    assert (reply.failure, reply.reply, reply.cost_usd) == ("permanent", None, None)
    assert "2 MB" in reply.error


def test_a_compressed_reply_is_read(line):
    body = {
        "choices": [{"index": 0, "message": {"role": "assistant", "content": "é"}, "finish_reason": "stop"}]
    }
    answer = Answer(body=gzip.compress(json.dumps(body).encode()), headers={"Content-Encoding": "gzip"})
    assert line.ask(answer).reply == "é"


@every_wire
def test_text_passes_both_ways_and_can_be_stored(line, wire):
    reply = line.ask("a\0\ud800 <think>b</think> c", wire, question("lone \ud800"))
    assert reply.reply == "a\ufffd\ufffd <think>b</think> c"
    assert line.last.text.endswith("lone \ufffd")


def test_strict_is_asked_only_of_a_schema_that_allows_it(line):
    line.ask()
    assert line.last.body["response_format"]["json_schema"]["strict"] is True
    line.ask(asked=question(schema={**VOTE_SCHEMA, "required": ["choice"]}))
    assert line.last.body["response_format"]["json_schema"]["strict"] is False


@every_wire
@pytest.mark.parametrize("length", [100, 8000])
def test_only_a_long_first_message_for_anthropic_is_marked_for_caching(line, wire, length):
    line.ask(None, wire, question(first="x" * length, cache_first_message=True))
    assert ("cache_control" in json.dumps(line.last.body)) == (wire == "anthropic" and length == 8000)


def test_an_endless_deadline_is_allowed(line):
    assert line.ask(timeout_s=1e308).outcome == "ok"
