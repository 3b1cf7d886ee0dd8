"""Replies in each provider's own shape, through LiteLLM and HTTP."""

import json
from typing import get_args

import pytest
from anthropic.types import StopReason
from openai.types.responses.response import IncompleteDetails

from tests.support.standin import ALL_WIRES, PRICE, Answer
from tests.support.standin_calls import ask, open_line
from tests.support.standin_dialects import Responses

VOTE = '{"justification": "It is short.", "choice": 2}'
FIRST, REST = VOTE[:22], VOTE[22:]
COUNTS = {"input": 1000, "output": 200}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200}


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


def completion(content=VOTE, **usage):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    return Answer(body={"id": "1", "created": 1, "model": "m1", "choices": [choice], "usage": USAGE | usage})


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize("wire", ALL_WIRES)
def test_every_provider_gives_its_answer_its_thinking_and_its_cost(line, wire):
    reply = line.ask(Answer(content=VOTE, thinking="Hm.", usage=COUNTS), wire)
    assert (reply.outcome, json.loads(reply.reply), reply.thinking) == ("ok", json.loads(VOTE), "Hm.")
    assert (reply.input_tokens, reply.output_tokens, reply.cost_usd) == (1000, 200, 0.002)
    assert (line.last.wire, line.last.mode) == (wire, "schema")


@pytest.mark.parametrize("wire", ["openai", "mistral", "openrouter", "vllm", "azure"])
@pytest.mark.parametrize(
    "parts",
    [
        [{"type": "thinking", "thinking": [text("Hm.")]}, text(VOTE)],
        [
            {"type": "thinking", "thinking": [text("Hm.")]},
            text(FIRST),
            {"type": "thinking", "thinking": []},
            text(REST),
        ],
        [
            {"type": "thinking", "thinking": "Hm."},
            FIRST,
            {"type": "reference", "reference_ids": [1]},
            text(REST),
        ],
        [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}, text(VOTE)],
    ],
)
def test_content_in_parts_is_joined_in_order(line, wire, parts):
    reply = line.ask(completion(parts), wire)
    assert (reply.outcome, reply.reply, reply.thinking, reply.cost_usd) == ("ok", VOTE, "Hm.", 0.002)


@pytest.mark.parametrize(
    ("parts", "outcome"),
    [
        ([], "empty"),
        ([{"type": "thinking", "thinking": VOTE}], "empty"),
        ([{"type": "refusal", "refusal": "No."}], "refused"),
    ],
)
def test_parts_with_no_text_are_no_answer(line, parts, outcome):
    reply = line.ask(completion(parts))
    assert (reply.outcome, reply.cost_usd) == (outcome, 0.002)


def test_anthropics_blocks_and_geminis_parts_are_joined(line):
    blocks = {
        "type": "message",
        "model": "m1",
        "content": [text(FIRST), text(REST)],
        "stop_reason": "end_turn",
    }
    assert line.ask(Answer(body=blocks), "anthropic").reply == VOTE
    content = {"role": "model", "parts": [{"text": FIRST}, {"text": REST}]}
    parts = {"candidates": [{"content": content, "finishReason": "STOP"}]}
    assert line.ask(Answer(body=parts), "gemini").reply == VOTE


@pytest.mark.parametrize(
    ("output", "thinking"),
    [
        ([Responses.message(FIRST, REST)], None),
        ([Responses.message(FIRST), Responses.message(REST)], None),
        (
            [Responses.message("Hm.", phase="commentary"), Responses.message(VOTE, phase="final_answer")],
            "Hm.",
        ),
        ([Responses.message(VOTE, phase="commentary")], None),
    ],
)
def test_every_message_of_a_response_is_kept(line, output, thinking):
    reply = line.ask(Answer(body=Responses.response(output, COUNTS)), "responses")
    assert (reply.outcome, reply.reply, reply.thinking, reply.cost_usd) == ("ok", VOTE, thinking, 0.002)


def test_a_refusal_in_a_response_is_told_from_an_empty_one(line):
    reply = line.ask(Answer(content="No.", finish_reason="refusal", usage=COUNTS), "responses")
    assert (reply.outcome, reply.reply, reply.cost_usd) == ("refused", "No.", 0.002)


def test_a_failed_response_costs_what_it_used(line):
    body = Responses.response([], COUNTS, status="failed", error={"code": "server_error", "message": "Oops"})
    reply = line.ask(Answer(body=body), "responses")
    assert (reply.failure, reply.cost_usd) == ("transient", 0.002)


@pytest.mark.parametrize("reason", get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0]))
def test_no_incomplete_response_passes(line, reason):
    stopped = {"status": "incomplete", "incomplete_details": {"reason": reason}}
    reply = line.ask(
        Answer(body=Responses.response([Responses.message(VOTE)], COUNTS, **stopped)), "responses"
    )
    outcome = "filtered" if reason == "content_filter" else "truncated"
    assert (reply.outcome, reply.finish_reason, reply.cost_usd) == (outcome, reason, 0.002)


@pytest.mark.parametrize("reason", get_args(StopReason))
def test_each_of_anthropics_stop_reasons_has_its_outcome(line, reason):
    outcomes = {
        **dict.fromkeys(["end_turn", "stop_sequence", "tool_use"], "ok"),
        **dict.fromkeys(["max_tokens", "pause_turn", "model_context_window_exceeded"], "truncated"),
        "refusal": "refused",
        "schema_enforcement_failed": "invalid",
    }
    reply = line.ask(Answer(finish_reason=reason, usage=COUNTS), "anthropic")
    assert (reply.outcome, reply.failure, reply.cost_usd) == (outcomes[reason], None, 0.002)


@pytest.mark.parametrize(
    ("reason", "outcome"),
    [
        *((reason, "filtered") for reason in ("PROHIBITED_CONTENT", "MODEL_ARMOR", "PUP_LIMITED_DISABLED")),
        *((reason, "invalid") for reason in ("MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL")),
        ("CONTINUATION", "truncated"),
        ("MISSING_THOUGHT_SIGNATURE", "failed"),
    ],
)
def test_geminis_rarer_finish_reasons_do_not_pass(line, reason, outcome):
    reply = line.ask(Answer(finish_reason=reason, usage=COUNTS), "gemini")
    assert (reply.outcome, reply.finish_reason, reply.cost_usd) == (outcome, reason, 0.002)


@pytest.mark.parametrize(
    ("wire", "finish", "cap", "advice"),
    [
        ("openai", "length", 200, "--set max_tokens=400"),
        ("ollama", "length", 200, "--set max_tokens=400"),
        ("ollama", "length", 4000, "context_tokens"),
        ("ollama", "length", None, "context_tokens"),
        ("vllm", "length", None, "context may be full"),
        ("mistral", "model_length", 4000, "context is full"),
        ("anthropic", "model_context_window_exceeded", 4000, "context is full"),
    ],
)
def test_a_cut_off_reply_names_the_limit_that_it_met(line, wire, finish, cap, advice):
    reply = line.ask(Answer(content=FIRST, finish_reason=finish, usage=COUNTS), wire, max_tokens=cap)
    assert reply.outcome == "truncated"
    assert advice in reply.error


@pytest.mark.parametrize(
    ("usage", "priced", "cost"),
    [
        (
            {"cost": 0.0123, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.0123}},
            True,
            0.0123,
        ),
        ({"cost": 0.0123}, False, 0.0123),
        ({"cost": 0}, False, 0),
        ({"cost": 0.0123, "prompt_tokens": 0}, False, 0.0123),
        ({"cost": 0.0005, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.01}}, False, 0.0105),
        ({"cost": 0.0005, "is_byok": True, "cost_details": {"upstream_inference_cost": None}}, True, 0.0025),
        ({"cost": 0, "is_byok": True}, False, None),
        *(({"cost": unusable}, True, 0.002) for unusable in (None, -1, True, float("nan"), "free")),
    ],
)
def test_openrouters_own_figure_is_the_cost(line, usage, priced, cost):
    line.provider.script = lambda seen: completion(**usage)
    reply = ask(line.gateway, line.provider.llm(wire="openrouter", price=PRICE if priced else None))
    assert (reply.outcome, reply.cost_usd) == ("ok", pytest.approx(cost))


def test_openrouter_is_known_by_its_usage_and_no_other_servers_cost_is_trusted(line):
    assert line.ask(completion(cost=0.0123, is_byok=False)).cost_usd == 0.0123
    assert line.ask(completion(cost=12)).cost_usd == 0.002
