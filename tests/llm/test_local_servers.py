"""Whole collaborations, and the usual mistakes, on real Ollama and llama-server."""

import pytest

from slow_thinker.llm.gateway import Gateway
from tests.support import local_servers
from tests.support.standin_calls import ask, question

CONTEXT = 2048
ENDLESS = {"type": "array", "items": {"enum": ["red", "green"]}, "minItems": 900}
both = pytest.mark.parametrize("server", ["ollama", "llama_server"])


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with local_servers.ollama(tmp_path_factory.mktemp("ollama")) as llm:
        yield llm | {"temperature": 0}


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    with local_servers.llama_server(tmp_path_factory.mktemp("llama-server"), CONTEXT) as llm:
        yield llm | {"temperature": 0}


@pytest.fixture
def gateway():
    with Gateway() as opened:
        yield opened


def test_the_two_servers_draft_and_vote_together(ollama, llama_server, collaborate):
    # The model can't think, which Ollama says only when it is asked to.
    panel = [ollama | {"reasoning_effort": "low"}, llama_server]
    panel = [llm | {"small_model": True} for llm in panel]
    record = collaborate({"task": "Plan a picnic."}, llm_configs=panel, num_proposers=2, refinement_rounds=0)

    assert record.plan.decided_by != "fallback"
    refused, *others = [call for call in record.calls if call.outcome != "ok"]
    assert (refused.slot, refused.failure, others) == (1, "sampling", [])
    answered = [call for call in record.calls if call.outcome == "ok"]
    assert len(answered) == 4
    assert all(call.output_mode == "schema" and call.output_tokens > 10 for call in answered)


@both
def test_a_prompt_longer_than_the_context_is_refused(request, gateway, server):
    reply = ask(gateway, request.getfixturevalue(server), question("word " * 9000))
    assert reply.failure == "permanent"
    assert "The prompt is too long" in reply.error


def test_a_context_that_fills_in_mid_reply_cuts_the_reply_off(ollama, gateway):
    reply = ask(gateway, ollama | {"context_tokens": 256}, question("word " * 190, schema=ENDLESS))
    assert reply.outcome == "truncated"
    assert reply.input_tokens + reply.output_tokens <= 257
    assert "context_tokens" in reply.error


@both
def test_a_reply_that_meets_its_cap_is_cut_off(request, gateway, server):
    reply = ask(gateway, request.getfixturevalue(server) | {"max_tokens": 8}, question(schema=ENDLESS))
    assert (reply.outcome, reply.output_tokens) == ("truncated", 8)
    assert "--set max_tokens=16" in reply.error


def test_a_reply_that_ollama_stops_for_repeating_itself_is_cut_off(ollama, gateway):
    reply = ask(gateway, ollama, question(schema={"const": "1" * 100}))
    assert reply.outcome == "truncated"
    assert "repeats itself" in reply.error


@both
def test_a_schema_that_the_server_cannot_use_steps_down(request, gateway, server):
    assert (
        ask(gateway, request.getfixturevalue(server), question(schema={"type": "banana"})).failure == "format"
    )


@pytest.mark.parametrize(
    ("model", "path", "advice"),
    [
        ("ollama_chat/absent", "", "`ollama pull absent`"),
        ("ollama_chat/small", "/v1", "address with no path"),
        ("openai/small", "", "api_base ends in /v1"),
    ],
)
def test_a_wrong_name_or_address_is_told_with_its_fix(ollama, gateway, model, path, advice):
    reply = ask(gateway, {"model": model, "api_base": ollama["api_base"] + path})
    assert reply.failure == "permanent"
    assert advice in reply.error
