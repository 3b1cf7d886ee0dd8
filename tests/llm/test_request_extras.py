"""`extra_body`, `extra_headers` and `${VAR}`."""

import pytest

from slow_thinker.inputs.config import load_config
from slow_thinker.models.errors import InputError
from slow_thinker.runtime.requests import new_request
from tests.support.standin import Answer
from tests.support.standin_calls import open_line
from tests.support.standin_wires import WIRES

SECRET = "Zq8r2Lw5Xp0Tn7Vb"


@pytest.fixture
def line():
    with open_line() as opened:
        yield opened


@pytest.mark.parametrize("wire", WIRES)
def test_they_are_sent_in_every_format(line, monkeypatch, wire):
    monkeypatch.setenv("TEAM", "garden")
    body = {"enable_thinking": False, "metadata": {"user_id": "${TEAM}-1"}}
    reply = line.ask(None, wire, extra_body=body, extra_headers={"X-Cost-Centre": "${TEAM}"})

    assert reply.outcome == "ok"
    assert (line.last.body["enable_thinking"], line.last.body["metadata"]) == (False, {"user_id": "garden-1"})
    assert line.last.headers["x-cost-centre"] == "garden"


@pytest.mark.parametrize(("wire", "group"), [("ollama", "options"), ("gemini", "generationConfig")])
def test_a_group_of_settings_keeps_its_cap(line, wire, group):
    line.ask(None, wire, max_tokens=777, extra_body={group: {"seed": 4}})
    assert {4, 777} <= {each for each in line.last.body[group].values() if isinstance(each, int)}


@pytest.mark.parametrize(
    "settings",
    [
        *({"extra_body": {name: 1}} for name in ("messages", "model", "models", "max_tokens", "stream", "n")),
        {"extra_body": {"max_completion_tokens": 9}},
        {"extra_body": {"options": {"num_predict": -1}}},
        {"extra_body": {"options": None}},
        {"extra_body": {"generationConfig": {"maxOutputTokens": 9}}},
        {"extra_body": {"auth": {"api_key": SECRET}}},
        {"extra_headers": {"Authorization": f"Bearer {SECRET}"}},
        {"extra_headers": {"Ocp-Apim-Subscription-Key": SECRET}},
        {"extra_headers": {"X-Mine": f"sk-{SECRET}"}},
        {"extra_headers": {"Host": "elsewhere"}},
        {"extra_headers": {"X-A": "one\r\nX-B: two"}},
        {"api_base": "http://me:${PASSWORD}@127.0.0.1/v1"},
        {"model": "${MODEL}"},
    ],
)
def test_what_would_override_the_call_or_store_a_secret_is_refused(settings):
    with pytest.raises(InputError, match=f"llm_configs.0.{next(iter(settings))}") as refusal:
        load_config({"llm_configs": [{"model": "openai/m", **settings}]})
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("name", ["extra_body", "extra_headers"])
def test_a_case_cannot_set_them(name):
    with pytest.raises(InputError, match="a case can't"):
        new_request(
            {"task": "Plan.", "config": {"llm_configs": [{"model": "openai/m", name: {"a": "${HOME}"}}]}}
        )


def test_what_a_variable_holds_is_sent_and_never_stored(collaborate, provider, home, monkeypatch):
    monkeypatch.setenv("MY_URL", provider.llm()["api_base"])
    monkeypatch.setenv("GATE", SECRET)
    llm = {"api_base": "${MY_URL}", "extra_headers": {"X-Gateway-Auth": "Bearer ${GATE}"}}
    provider.script = lambda seen: Answer(status=401, error=f"Not {SECRET}") if seen.model == "m2" else None
    run = collaborate(llm_configs=[provider.llm(name) | llm for name in ("m1", "m2")], refinement_rounds=0)

    assert run.status == "completed"
    assert {seen.headers["x-gateway-auth"] for seen in provider.requests} == {f"Bearer {SECRET}"}
    stored = run.model_dump_json().encode() + b"".join(p.read_bytes() for p in home.rglob("*") if p.is_file())
    assert SECRET.encode() not in stored and provider.url.encode() not in stored
