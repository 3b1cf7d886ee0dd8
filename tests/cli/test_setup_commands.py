"""`init` and `doctor`."""

import json
import os

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012
from ruamel.yaml import YAML

from slow_thinker.cli.starter_files import HOSTED_MODELS, KEY_VARIABLES, models_with_keys
from slow_thinker.inputs.config import load_config
from slow_thinker.llm.catalog import look_up
from slow_thinker.llm.pricing import price_of
from slow_thinker.runtime.requests import new_request
from slow_thinker.service.doctor import checkup
from slow_thinker.service.estimates import estimate_run
from tests.support.commands import ROOT, slow_thinker, write_json
from tests.support.standin import Answer


def test_init_writes_files_that_fit_their_schemas_and_keeps_what_is_there(tmp_path):
    (tmp_path / ".env.example").write_text("mine")
    assert slow_thinker("init", cwd=tmp_path).returncode == 0

    schemas = {path.name: json.loads(path.read_text()) for path in (tmp_path / "schemas").iterdir()}
    registry = Registry().with_resources(
        (name, DRAFT202012.create_resource(each)) for name, each in schemas.items()
    )
    for name, mistake in [
        ("case", {"config": {"num_voters": 99}}),
        ("base", {"peer": 1}),
        ("study", {"repeats": 0}),
    ]:
        validator = Draft202012Validator(schemas[f"{name}.json"], registry=registry)
        content = YAML(typ="safe").load(tmp_path / f"{name}.yaml")
        validator.validate(content)
        assert not validator.is_valid(content | mistake)
    assert (tmp_path / ".env.example").read_text() == "mine"


def test_init_spends_nothing_unasked_and_offers_the_keys_that_it_finds(tmp_path):
    with_key = os.environ | {"OPENAI_API_KEY": "sk-not-a-real-key-123"}
    offered = slow_thinker("init", tmp_path / "a", env=with_key)
    slow_thinker("init", tmp_path / "b", "--hosted", env=with_key)

    assert "--hosted" in offered.stdout and load_config(tmp_path / "a" / "base.yaml").panel[0].is_embedded
    assert [llm.model for llm in load_config(tmp_path / "b" / "base.yaml").panel] == [
        HOSTED_MODELS["OPENAI_API_KEY"]
    ]
    assert slow_thinker("init", tmp_path / "c", "--hosted", cwd=tmp_path).returncode == 2


def test_the_hosted_models_that_we_suggest_have_prices_and_no_retirement_date():
    panel = load_config(ROOT / "config" / "slow-thinker.study.json").panel
    assert [llm.model for llm in panel] == list(HOSTED_MODELS.values())
    assert all(price_of(llm) and "deprecation_date" not in look_up(llm.model).listing for llm in panel)


@pytest.mark.usefixtures("used_home")
def test_doctor_calls_each_model_once_and_names_each_fault(tmp_path, prefect, provider):
    provider.script = lambda seen: Answer(status=401, error="Wrong key") if seen.model == "m2" else None
    models = [
        provider.llm("m1"),
        provider.llm("m1"),
        provider.llm("m2"),
        {"model": "anthropic/claude-sonnet-5"},
    ]
    done = slow_thinker(
        "doctor", "--base", write_json(tmp_path / "b.json", {"llm_configs": models}), cwd=tmp_path
    )

    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 4 + ["FAIL"] * 2
    assert done.returncode == 1 and "Wrong key" in done.stdout and "ANTHROPIC_API_KEY" in done.stdout
    assert [seen.model for seen in provider.requests] == ["m1", "m2"]


@pytest.mark.parametrize(
    ("keys", "vendors"),
    [
        ("OPENAI_API_KEY=paste_your_key_here\nANTHROPIC_API_KEY=sk-ant-0123456789", ["anthropic"]),
        ("GEMINI_API_KEY=<key>\nOPENAI_API_KEY=sk-...\nXAI_API_KEY=xai-0123456789", ["xai"]),
        (
            "OPENROUTER_API_KEY=sk-or-0123456789",
            ["openrouter/anthropic", "openrouter/openai", "openrouter/google"],
        ),
        (
            "OPENROUTER_API_KEY=sk-or-01234\nOPENAI_API_KEY=sk-012345",
            ["openrouter/anthropic", "openai", "openrouter/google"],
        ),
    ],
)
def test_init_builds_its_panel_on_real_keys(tmp_path, keys, vendors):
    (tmp_path / ".env").write_text(keys)
    assert slow_thinker("init", "--hosted", cwd=tmp_path).returncode == 0
    assert [llm.model.rpartition("/")[0] for llm in load_config(tmp_path / "base.yaml").panel] == vendors


@pytest.mark.parametrize("variable", KEY_VARIABLES[1:])
def test_each_model_that_init_offers_can_run_under_a_budget(monkeypatch, variable):
    monkeypatch.setenv(variable, "sk-0123456789abcdef")
    [model] = models_with_keys()
    base = {"llm_configs": [{"model": model, "reasoning_effort": "low"}], "budget_usd": 3}
    assert 0 < estimate_run(new_request({"task": "Plan."}, base)).low_usd < 3


def test_doctor_sends_the_cap_that_a_run_would(prefect, provider):
    assert not any(each.exit_code for each in checkup({"llm_configs": [provider.llm(max_tokens=9000)]}, []))
    assert [seen.body["max_tokens"] for seen in provider.requests] == [9000]
