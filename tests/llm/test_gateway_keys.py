"""Checks before spending, and where keys may go."""

import logging
import socket

import pytest

from slow_thinker.llm.gateway import Gateway
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig
from tests.support.standin import Answer, StandIn
from tests.support.standin_calls import open_line
from tests.support.standin_wires import WIRES

CANARY = "sk-canary/7f3a9c1e5b2d8046"
USUAL = [f"{name}_API_KEY" for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "OLLAMA", "GROQ", "ZAI")]
USUAL += ["ANTHROPIC_AUTH_TOKEN"]
every_wire = pytest.mark.parametrize("wire", WIRES)


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "antropic/claude"}, "Did you mean anthropic/claude"),
        ({"model": "mystery"}, "PROVIDER/NAME"),
        ({"model": "openai/"}, "no model"),
        ({"model": "openai/gpt-5"}, r"export OPENAI_API_KEY=.*\.env"),
        ({"model": "gemini/gemini-2.5-pro"}, "GEMINI_API_KEY"),
        ({"model": "zai/glm-4.6"}, "ZAI_API_KEY"),
        ({"model": "groq/any"}, "GROQ_API_KEY"),
        ({"model": "openai/m", "api_key_env": "UNSET_NAME"}, "export UNSET_NAME"),
        ({"model": "openai/m", "api_key_env": "BROKEN"}, "line break"),
        ({"model": "openai/m", "api_key_block": "absent"}, "block absent"),
        ({"model": "vertex_ai/m", "api_base": "http://127.0.0.1:1"}, "cloud credentials"),
        ({"model": "openai/text-embedding-3-small", "api_key_env": "GOOD"}, "not for chat"),
        ({"model": "openai/m", "api_key_env": "GOOD", "context_tokens": 999}, "context_tokens"),
        ({"model": "anthropic/m", "api_key_env": "GOOD", "temperature": 1.5}, "at most 1"),
        (
            {
                "model": "claude-sonnet-4-5",
                "api_key_env": "GOOD",
                "reasoning_effort": "high",
                "max_tokens": 999,
            },
            "no room",
        ),
        ({"model": "openrouter/a/b"}, "OPENROUTER_API_KEY"),
        ({"model": "xai/grok-4.7"}, "only a placeholder"),
        ({"model": "openai/m", "api_base": "${UNSET_NAME}"}, "export UNSET_NAME"),
        ({"model": "openai/m", "api_base": "${GOOD}"}, "should be an address"),
        ({"model": "openai/m", "api_key_env": "GOOD", "extra_headers": {"X-A": "${BROKEN}"}}, "line break"),
        ({"model": "local/absent.gguf"}, "absent.gguf"),
    ],
)
def test_what_cannot_work_is_refused_before_spending(monkeypatch, settings, message):
    for name in USUAL:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GROQ_API_KEY", " ")
    monkeypatch.setenv("XAI_API_KEY", "paste_your_key_here")
    monkeypatch.setenv("GOOD", CANARY)
    monkeypatch.setenv("BROKEN", f"{CANARY}\nmore")
    with pytest.raises(InputError, match=message) as refusal:
        Gateway().check(LlmConfig(**settings), budgeted=False)
    assert CANARY not in str(refusal.value)


@pytest.mark.parametrize(
    "model", ["openai/gpt-5", "gemini/gemini-2.5-pro", "claude-sonnet-4-5", "zai/glm-4.6"]
)
def test_the_usual_key_is_enough(monkeypatch, model):
    for name in USUAL:
        monkeypatch.setenv(name, CANARY)
    assert Gateway().check(LlmConfig(model=model, reasoning_effort="low"), budgeted=False) is None


@every_wire
def test_a_custom_server_gets_only_the_key_that_its_slot_names(line, monkeypatch, wire):
    for name in USUAL:
        monkeypatch.setenv(name, CANARY)
    line.ask(None, wire)
    assert CANARY not in str(line.last)
    line.gateway.blocks["mine"] = "block-key-0123456789"
    line.ask(None, wire, api_key_block="mine")
    assert "block-key-0123456789" in str(line.last.headers)
    assert CANARY not in str(line.last)
    line.ask(None, wire, api_key_env="OPENAI_API_KEY")
    assert CANARY in str(line.last.headers)


@every_wire
def test_a_redirect_is_not_followed(line, wire):
    with StandIn() as other:
        reply = line.ask(Answer(status=307, headers={"Location": other.url + WIRES[wire].path}), wire)
    assert (reply.failure, other.requests, other.strays) == ("permanent", [], [])


@every_wire
def test_an_echoed_key_reaches_no_record_or_log(line, monkeypatch, caplog, capfd, wire):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MINE", CANARY)
    monkeypatch.setenv("SOME_OTHER_API_KEY", "other-7f3a9c1e5b2d8046")
    answers = [
        Answer(status=401, error=f"Bad key {CANARY}, or other-7f3a9c1e5b2d8046"),
        Answer(status=500, body='{"detail": "' + CANARY.replace("/", "\\/") + '"}'),
        Answer(status=500, error="x" * 1470 + CANARY),
        Answer(content=f"Use {CANARY}", thinking=f"I saw {CANARY}"),
    ]
    for answer in answers:
        recorded = line.ask(answer, wire, api_key_env="MINE").model_dump_json()
        assert "[redacted]" in recorded
        assert "7f3a9c" not in recorded
    assert "7f3a9c" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize("dummy", ["x", "test", "placeholder", "12345678"])
def test_a_dummy_key_does_not_garble_a_plan(line, monkeypatch, dummy):
    monkeypatch.setenv("MY_KEY", dummy)
    text = "Next, test the placeholder x on order 12345678."
    assert line.ask(text, api_key_env="MY_KEY").reply == text


@pytest.mark.parametrize("name", ["JIRA_PROJECT_KEY", "STRIPE_API_KEY", "DEPLOY_TOKEN", "DB_PASSWORD"])
def test_a_reply_loses_only_keys_that_are_in_use(line, monkeypatch, name):
    monkeypatch.setenv(name, "MIGRATE2027")
    text = "Create the project MIGRATE2027."
    assert line.ask(text).reply == text


def test_a_short_key_is_still_kept_out_of_errors(line, monkeypatch):
    monkeypatch.setenv("MINE", "hunter")
    assert "hunter" not in line.ask(Answer(status=401, error="Bad key hunter"), api_key_env="MINE").error


@every_wire
def test_nothing_but_the_model_is_contacted(line, monkeypatch, wire):
    port, strays, resolve = int(line.provider.url.rpartition(":")[2]), [], socket.getaddrinfo

    def only_the_model(host, asked_port, *more, **named):
        if (host, asked_port) != ("127.0.0.1", port):
            strays.append((host, asked_port))
            raise OSError("not the model")
        return resolve(host, asked_port, *more, **named)

    monkeypatch.setattr(socket, "getaddrinfo", only_the_model)
    for answer in (None, Answer(status=500)):
        line.ask(answer, wire, name="never-seen:7b", reasoning_effort="low", budgeted=True)
    assert not strays
