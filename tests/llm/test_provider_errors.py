"""Errors in each provider's own shape and wording, through LiteLLM and HTTP."""

import json
import re

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.llm.faults import SMALLEST_CAP, diagnose
from slow_thinker.llm.http_capture import HttpCapture
from slow_thinker.llm.output_limit import allowed_cap
from slow_thinker.llm.replies import read_usage
from slow_thinker.models.llm_config import LlmConfig
from tests.support.standin import Answer
from tests.support.standin_calls import open_line, question
from tests.support.standin_dialects import Responses

USAGE = {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200}
GROQ_MINUTE = (
    "Request too large for model `m1` in organization `org_1` service tier `on_demand` on tokens per minute "
    "(TPM): Limit 8000, Requested {}, please reduce your message size and try again."
)
AFFORD = (
    "This request requires more credits, or fewer max_tokens. You requested up to 16000 tokens, "
    "but can only afford {}."
)
CONTEXT = "This model's maximum context length is 8192 tokens"
QUOTA = (
    "You exceeded your current quota, please check your plan and billing details.\n* Quota exceeded for "
    "metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: {}, model: m1"
)


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


def error(http_status, message="No.", headers=None, **fields):
    return Answer(status=http_status, body={"error": {"message": message, **fields}}, headers=headers or {})


def said(status, message):
    return Answer(status=status, error=message)


def spend_limit(code):
    return error(429, type="rate_limit_error", details={"error_code": code})


@pytest.mark.parametrize(
    ("wire", "answer", "advice"),
    [
        ("gemini", said(429, QUOTA.format(0)), "Turn on billing"),
        ("gemini", said(429, "Your project has exceeded its monthly spending cap."), "spending limit"),
        ("gemini", said(429, "Your prepayment credits are depleted."), "Add credit"),
        ("anthropic", spend_limit("enforced_spend_limit_reached"), "spending limit"),
        ("anthropic", spend_limit("contract_spend_limit_reached"), "spending limit"),
        ("anthropic", said(400, "You have reached your specified API usage limits."), "spending limit"),
        ("groq", error(400, code="blocked_api_access"), "spending limit"),
        (
            "openai",
            Answer(status=403, body={"error": "Your team has used all available credits."}),
            "Add credit",
        ),
        ("openai", said(503, "Insufficient balance"), "Add credit"),
        ("openrouter", error(403, code=403, metadata={"limit_source": "openrouter_key_limit"}), "Add credit"),
        ("openrouter", error(429, "Rate limit exceeded: free-models-per-day", code=429), "day's quota"),
        ("openrouter", said(429, QUOTA.format(0)), "Turn on billing"),
    ],
)
def test_a_billing_stop_is_final_and_gets_billing_advice(line, wire, answer, advice):
    reply = line.ask(answer, wire)
    assert (reply.failure, reply.cost_usd) == ("permanent", 0)
    assert advice in reply.error
    assert "requests_per_minute" not in reply.error


@pytest.mark.parametrize(
    ("wire", "answer"),
    [
        ("gemini", said(429, QUOTA.format(10))),
        ("anthropic", spend_limit("ramp_limit_exceeded")),
        (
            "anthropic",
            said(429, "This would exceed your rate limit. Reduce the prompt length or max_tokens."),
        ),
        ("anthropic", error(200, "Overloaded", type="overloaded_error")),
        (
            "groq",
            said(429, "Rate limit reached on tokens per minute (TPM): Limit 5000, Used 4747, Requested 900"),
        ),
        ("groq", error(498, code="capacity_exceeded")),
        ("ollama", said(503, "server busy, please try again.  maximum pending requests exceeded")),
        ("ollama", said(500, "server busy, please try again.  maximum pending requests exceeded")),
        ("openrouter", error(200, code=429)),
        ("openrouter", error(200, code=503)),
        ("azure", error(200, code="429")),
        (
            "openrouter",
            error(
                402,
                code=402,
                metadata={"limit_source": "openrouter_in_flight_budget"},
                headers={"Retry-After": "0"},
            ),
        ),
        (
            "responses",
            Answer(
                body=Responses.response(
                    [], status="failed", error={"code": "rate_limit_exceeded", "message": "No."}
                )
            ),
        ),
    ],
)
def test_an_overload_is_free_and_waited_out(line, wire, answer):
    reply = line.ask(answer, wire, max_tokens=4000)
    assert (reply.failure, reply.cost_usd) == ("overload", 0)


def test_an_overload_after_work_began_is_not_free(line):
    overloaded = {"code": 503, "message": "Provider disconnected"}
    counted = line.ask(Answer(body={"error": overloaded, "usage": USAGE}), "openrouter")
    assert (counted.failure, counted.input_tokens, counted.cost_usd) == ("transient", 1000, 0.002)

    message = {"role": "assistant", "content": '{"justi'}
    choice = {"index": 0, "message": message, "finish_reason": "error", "error": overloaded}
    begun = line.ask(Answer(body={"choices": [choice]}), "openrouter")
    assert (begun.failure, begun.cost_usd) == ("transient", None)
    assert "Provider disconnected" in begun.error


TOO_LARGE = [
    ("groq", 413, GROQ_MINUTE.format(17500), 6500),
    ("groq", 400, "`max_completion_tokens` must be less than or equal to `8192`, the maximum value", 8192),
    ("openai", 429, "Request too large for m1 on tokens per min (TPM): Limit 10000, Requested 16000.", 10000),
    (
        "openai",
        400,
        "max_tokens is too large: 16000. This model supports at most 4096 completion tokens",
        4096,
    ),
    ("openai", 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
    ("openai", 400, "The maximum tokens you requested exceeds the model limit of 10,000.", 10000),
    (
        "openai",
        422,
        "`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 1200 `inputs` tokens and 16000 `max_new_tokens`",
        6992,
    ),
    ("openai", 422, "`max_new_tokens` must be <= 2048. Given: 16000", 2048),
    ("openai", 400, "max_tokens is too large", 8000),
    (
        "vllm",
        400,
        f"{CONTEXT}. However, you requested 17000 tokens (1000 in the messages, 16000 in the completion).",
        7192,
    ),
    (
        "vllm",
        400,
        f"'max_tokens' or 'max_completion_tokens' is too large: 16000. {CONTEXT} and your request has 602 input "
        "tokens (16000 > 8192 - 602).",
        7590,
    ),
    (
        "vllm",
        400,
        "This model's maximum context length is 16384 tokens. However, you requested 16000 output tokens and "
        "your prompt contains at least 385 input tokens, for a total of at least 16385 tokens.",
        8000,
    ),
    ("vllm", 400, "max_tokens=16000 cannot be greater than max_model_len=max_total_tokens=4096.", 4096),
    (
        "anthropic",
        400,
        "max_tokens: 16000 > 8192, which is the maximum allowed number of output tokens",
        8192,
    ),
    ("anthropic", 400, "input length and `max_tokens` exceed context limit: 197000 + 16000 > 200000", 3000),
    (
        "gemini",
        400,
        "It has a maxOutputTokens value of 16000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
        8192,
    ),
    ("openrouter", 402, AFFORD.format(9590), 9590),
    (
        "openrouter",
        400,
        "This endpoint's maximum context length is 16384 tokens. However, you requested about 17000 tokens "
        "(1000 of text input, 16000 in the output).",
        15384,
    ),
]


@pytest.mark.parametrize(("wire", "status", "message", "allowed"), TOO_LARGE)
def test_a_cap_that_is_too_large_is_lowered_to_what_the_provider_allows(line, wire, status, message, allowed):
    reply = line.ask(said(status, message), wire, max_tokens=16000)
    assert (reply.failure, reply.cost_usd) == ("sampling", 0)
    line.ask(None, wire, max_tokens=16000)
    sent = line.last.body | line.last.body.get("generationConfig", {})
    assert allowed in sent.values()


@pytest.mark.parametrize(
    ("wire", "answer", "cap", "advice"),
    [
        ("groq", said(413, GROQ_MINUTE.format(9000)), None, "tokens a minute"),
        ("groq", said(413, GROQ_MINUTE.format(11900)), 4000, "tokens a minute"),
        ("vllm", said(400, f"{CONTEXT}. However, you requested 13000 tokens (9000 in the"), 4000, "too long"),
        ("anthropic", said(400, "prompt is too long: 300000 tokens > 200000 maximum"), 4000, "too long"),
        (
            "anthropic",
            said(400, "`max_tokens` must be greater than `thinking.budget_tokens`."),
            4000,
            "settings",
        ),
        ("openai", said(400, "max_tokens is too large"), 300, "settings"),
        ("openrouter", said(402, AFFORD.format(90)), 16000, "Add credit"),
    ],
)
def test_where_no_cap_can_be_lowered_the_true_cause_is_given(line, wire, answer, cap, advice):
    reply = line.ask(answer, wire, max_tokens=cap)
    assert (reply.failure, reply.cost_usd) == ("permanent", 0)
    assert advice in reply.error


@settings(derandomize=True, database=None)
@given(
    limit=st.integers(1, 10**7), prompt=st.integers(1, 10**7), cap=st.integers(1, 10**7), commas=st.booleans()
)
def test_the_allowed_cap_and_the_prompt_exactly_fill_a_shared_limit(limit, prompt, cap, commas):
    style = "," if commas else "d"
    room, used, total = (format(number, style) for number in (limit, prompt, prompt + cap))
    for message in (
        f"Request too large on tokens per minute (TPM): Limit {room}, Requested {total}, please",
        f"maximum context length is {room} tokens. However, you requested {total} tokens",
        f"maximum context length is {room} tokens and your request has {used} input tokens",
        f"input length and `max_tokens` exceed context limit: {used} + {cap} > {room}",
    ):
        assert prompt + allowed_cap(message, cap) == limit


@pytest.mark.parametrize(
    ("wire", "message", "setting", "change"),
    [
        (
            "ollama",
            '"m1" does not support thinking',
            {"reasoning_effort": "high"},
            "without reasoning_effort",
        ),
        ("ollama", 'invalid think value: "minimal"', {"reasoning_effort": "low"}, "without reasoning_effort"),
        (
            "groq",
            "`reasoning_effort` is not supported with this model",
            {"reasoning_effort": "low"},
            "without reasoning_effort",
        ),
        (
            "responses",
            "Unsupported parameter: 'reasoning.effort'",
            {"reasoning_effort": "low"},
            "without reasoning_effort",
        ),
        ("openrouter", "Unsupported value: 'temperature'", {"temperature": 0.3}, "without temperature"),
        *(
            (
                wire,
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
                {"max_tokens": 4000},
                "with max_completion_tokens",
            )
            for wire in ("openai", "azure")
        ),
    ],
)
def test_a_refused_setting_is_named_only_if_it_was_asked_for(line, wire, message, setting, change):
    assert line.ask(said(400, message), wire).failure == "permanent"
    reply = line.ask(said(400, message), wire, **setting)
    assert (reply.failure, reply.cost_usd) == ("sampling", 0)
    assert reply.error.endswith(f"again {change}.")
    again = line.ask(None, wire, **setting).settings_sent
    assert len(reply.settings_sent.keys() - again.keys()) == 1
    assert again.get("max_completion_tokens") == setting.get("max_tokens")


def test_a_settings_name_inside_another_word_is_no_refusal_of_it(line):
    assert line.ask(said(500, "The worker stopped"), top_p=0.9).failure == "transient"


def test_a_prompt_quoted_in_an_error_decides_nothing(line):
    quoted = "Plan for insufficient funds, the context window, the schema and the temperature."
    fault = {"type": "extra_forbidden", "loc": ["body", "seed"], "msg": "Not permitted", "input": quoted}
    body = {"object": "error", "message": {"detail": [fault]}, "type": "invalid_request_error"}
    reply = line.ask(Answer(status=422, body=body), "mistral", temperature=0.3)
    assert reply.error == "HTTP 422: body.seed: Not permitted. Check this model's settings."

    flagged = error(403, "m1 requires moderation", code=403, metadata={"flagged_input": quoted})
    assert "Reword the task" in line.ask(flagged, "openrouter").error


@pytest.mark.parametrize(
    "raw",
    [
        "json_schema is not supported",
        {"error": {"message": "json_schema is not supported"}},
        *map(
            json.dumps,
            [
                {"error": "json_schema is not supported"},
                {"detail": "json_schema is not supported"},
                [{"error": {"code": 400, "message": "json_schema is not supported"}}],
            ],
        ),
    ],
)
def test_the_cause_behind_openrouter_is_read(line, raw):
    reply = line.ask(error(400, "Provider returned error", code=400, metadata={"raw": raw}), "openrouter")
    assert reply.failure == "format"
    assert "Provider returned error: json_schema is not supported" in reply.error


@pytest.mark.parametrize("code", ["json_validate_failed", "tool_use_failed"])
def test_an_answer_that_groq_rejects_is_invalid_and_billed(line, code):
    written = '{"justification": "Insufficient funds, at any temperature."'
    body = {"error": {"message": "It does not match the schema.", "code": code, "failed_generation": written}}
    reply = line.ask(Answer(status=400, body=body), "groq", temperature=0.3)
    assert (reply.outcome, reply.failure, reply.reply, reply.cost_usd) == ("invalid", None, written, None)
    assert line.ask(Answer(status=400, body=body | {"usage": USAGE}), "groq").cost_usd == 0.002
    assert line.last.mode == "schema"


def test_groqs_note_of_a_cut_off_answer_is_not_taken_for_the_answer(line):
    note = "max completion tokens reached before generating a valid document"
    reply = line.ask(error(400, code="json_validate_failed", failed_generation=note), "groq")
    assert (reply.outcome, reply.reply) == ("invalid", None)
    assert "Raise max_tokens" in reply.error


def test_a_prompt_that_azure_filters_may_be_billed(line):
    reply = line.ask(error(400, "The response was filtered", param="prompt", code="content_filter"), "azure")
    assert (reply.failure, reply.cost_usd) == ("permanent", None)
    assert "Reword the task" in reply.error


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (Answer(body={"error": "No such route (POST /chat/completions)"}), "permanent"),
        (Answer(body={"error": "Unexpected endpoint or method. (POST /chat/completions)"}), "permanent"),
        (Answer(status=404, body={"detail": "Not Found"}), "permanent"),
        (Answer(status=404, body="404 page not found"), "permanent"),
        (Answer(status=405, body={"detail": "Method Not Allowed"}), "permanent"),
        (Answer(body="<!doctype html><title>Chat</title>"), "transient"),
    ],
)
def test_an_address_without_v1_is_pointed_out(line, answer, failure):
    reply = line.ask(answer, api_base=line.provider.url)
    assert (reply.failure, reply.cost_usd) == (failure, 0 if failure == "permanent" else None)
    assert "api_base ends in /v1" in reply.error


def test_a_model_too_big_for_ollamas_memory_is_not_tried_again(line):
    reply = line.ask(
        said(500, "model requires more system memory (40 GiB) than is available (8 GiB)"), "ollama"
    )
    assert (reply.failure, reply.cost_usd) == ("permanent", 0)


def test_any_body_gets_a_diagnosis_that_keeps_the_contract(line):
    llm = LlmConfig(**line.provider.llm(wire="openrouter", max_tokens=16000))
    request = line.gateway.prepare(llm, question())
    names = (
        "error message code type metadata raw detail loc msg usage cost is_byok cost_details choices param"
    )
    names += " failed_generation prompt_tokens completion_tokens total_tokens prompt_tokens_details"
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    leaves |= st.sampled_from([429, 503, "json_validate_failed", *(case[2] for case in TOO_LARGE)])

    def objects(values):
        return st.dictionaries(st.sampled_from(names.split()), values, max_size=6)

    @settings(derandomize=True, database=None, deadline=None, max_examples=200)
    @given(
        st.sampled_from([200, 400, 402, 404, 413, 429, 500, 503]),
        objects(
            st.recursive(leaves, lambda inner: objects(inner) | st.lists(inner, max_size=2), max_leaves=8)
        ),
    )
    def check(status, body):
        url = httpx.URL(line.provider.url)
        wire = HttpCapture(
            set(), url=url, sent=b'{"max_tokens": 16000}', status=status, text=json.dumps(body), body=body
        )
        fault = diagnose(request, wire, ValueError())
        assert re.fullmatch(r"[A-Z].*\.", fault.advice, re.DOTALL)
        assert fault.free or fault.failure != "overload"
        assert fault.output_limit is None or SMALLEST_CAP <= fault.output_limit < 16000
        assert (read_usage(request, wire, None)["cost_usd"] or 0) >= 0

    check()


def test_openrouter_is_sent_the_cap_that_its_credit_covers(line):
    assert line.ask(said(402, AFFORD.format(9590)), "openrouter").failure == "sampling"
    line.ask(None, "openrouter")
    assert line.last.body["max_tokens"] == 9590
