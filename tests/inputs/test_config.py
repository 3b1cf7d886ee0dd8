import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.inputs.case import load_case
from slow_thinker.inputs.config import Layer, base_layers, config_from, load_config, override
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import DEFAULT_RUBRIC
from slow_thinker.models.llm_config import LlmConfig

PANEL = {"llm_configs": [{"model": "a", "api_base": "http://127.0.0.1:1"}, {"model": "b"}]}


def case(**config):
    return load_case({"task": "Go", "config": config})


def test_later_wins():
    base = {"refinement_rounds": 2, "num_voters": 2, "seed": 2}
    config = load_config(base, case(num_voters=4, seed=4), ["seed=5"])
    assert config == Config(refinement_rounds=2, num_voters=4, seed=5)
    assert load_config(None) == Config()


def test_mappings_merge_and_lists_replace():
    base = PANEL | {"analyst": {"rubric": {"a": "A", "b": "B"}}}
    config = load_config(base, case(llm_configs=[{"model": "c"}], analyst={"rubric": {"a": None, "c": "C"}}))
    assert config.analyst.rubric == {"b": "B", "c": "C"}
    assert (config.llm_configs, config.num_proposers) == ([LlmConfig(model="c")], 1)


def test_spelling_and_output_options_leave_the_identity_alone():
    one = load_config('{"llm_configs": [{"model": "a", "temperature": 1}], "protocol": "classic"}')
    assert load_config("generate_report: false\nllm_configs: [{temperature: 1.00, model: a}]").id == one.id


@pytest.mark.parametrize(
    "overrides",
    [
        ["llm_configs.0.temperature=0.20", "llm_configs.2={model: c}", "analyst.rubric.x=Is #1: a=b"],
        {"llm_configs.0.temperature": 0.2, "llm_configs.2.model": "c", "analyst.rubric.x": "Is #1: a=b"},
    ],
)
def test_dotted_keys_reach_into_lists_and_defaults(overrides):
    config = load_config(PANEL, None, overrides)
    assert [(llm.model, llm.temperature) for llm in config.panel] == [("a", 0.2), ("b", None), ("c", None)]
    assert config.analyst.rubric == DEFAULT_RUBRIC | {"x": "Is #1: a=b"}
    assert "temperature" not in PANEL["llm_configs"][0]


def test_one_slot_of_the_default_panel_can_be_changed():
    config = load_config(None, None, ["llm_configs.1.temperature=1"])
    assert [llm.temperature for llm in config.panel] == [None, 1, None]


@pytest.mark.parametrize(
    ("assignment", "said"),
    [
        ("seed", "KEY=VALUE"),
        ("budget_usd=", "has no value"),
        ("llm_configs.5.model=x", "a list of 2"),
        ("llm_configs.temperature=1", "by its number"),
        ("llm_configs.0.model.x=1", "single value"),
        ("llm_configs=[a", "not valid YAML"),
        ("a." * 100 + "a=1", "nested"),
    ],
)
def test_a_bad_override_is_refused(assignment, said):
    with pytest.raises(InputError, match=f"^--set.*{said}"):
        load_config(PANEL, None, [assignment])


def test_each_mistake_is_laid_to_its_own_layer():
    with pytest.raises(InputError) as caught:
        load_config(
            {"llm_configs": [{"model": "a", "top_p": 9}]}, case(sede=1), ["llm_configs.0.max_tokens=0"]
        )
    assert {line.rpartition(": ")[0] for line in str(caught.value).splitlines()} == {
        "the configuration: llm_configs.0.top_p",
        "the case: config: sede",
        "--set: llm_configs.0.max_tokens",
    }


def test_a_conflict_is_laid_to_the_layer_that_brought_it_about():
    layers = [*base_layers({"quorum": 3}), Layer({"num_voters": 2}, "arm small"), Layer({"seed": 1}, "last")]
    with pytest.raises(InputError, match=r"^arm small: quorum"):
        config_from(layers)
    assert config_from([*layers, Layer({"quorum": 2}, "mended")]).quorum == 2


@pytest.mark.parametrize(
    "config",
    [
        {"budget_usd": 6},
        {"budget_usd": "6.00"},
        {"budget_usd": None},
        {"budget_usd": "nan"},
    ],
)
def test_a_case_cannot_loosen_the_budget(config):
    with pytest.raises(InputError, match=r"^the case: config: .*budget"):
        load_config("budget_usd: 5.00", case(**config))


def test_a_case_cannot_set_a_price_which_would_lift_a_later_budget():
    with pytest.raises(InputError, match="set a price"):
        case(llm_configs=[{"model": "a", "price": {"input_per_mtok": 0, "output_per_mtok": 0}}])


def test_a_case_may_tighten_the_budget_and_the_user_may_lift_it():
    assert load_config({"budget_usd": 5}, case(budget_usd=1)).budget_usd == 1
    assert load_config(None, case(budget_usd=9)).budget_usd == 9
    assert load_config({"budget_usd": 5}, case(), ["budget_usd=null"]).budget_usd is None


def test_a_case_has_no_dotted_keys_to_get_round_its_limits():
    with pytest.raises(InputError, match="not a known key"):
        load_config(PANEL, case(**{"llm_configs.1.api_base": "http://127.0.0.1:1"}))


def test_paths_start_from_the_file_that_names_them(tmp_path, monkeypatch):
    folder = tmp_path / "settings"
    (folder / "a" / "b").mkdir(parents=True)
    for path in (folder / "my vote.j2", folder / "score.py", folder / "a/b/m.gguf", tmp_path / "refine.j2"):
        path.write_text(path.name)
    (folder / "base.yaml").write_text("""
        llm_configs: [{model: local/a/b/m.gguf}, {model: local/owner/repo/m.gguf}]
        prompts: {vote: my vote.j2, task: "{{task}}", propose: Write a plan.}
        evaluators:
          - {type: python, name: file, function: "score.py:main"}
          - {type: python, name: module, function: "scores.mine:main"}
          - {type: command, name: here, command: [make]}
          - {type: command, name: there, command: [make], folder: a}
    """)
    monkeypatch.chdir(tmp_path)
    config = load_config("settings/base.yaml", None, ["prompts.refine=refine.j2"])
    assert [llm.model for llm in config.panel] == [f"local/{folder}/a/b/m.gguf", "local/owner/repo/m.gguf"]
    assert list(config.prompts.values()) == ["my vote.j2", "{{task}}", "Write a plan.", "refine.j2"]
    assert [each.function for each in config.evaluators[:2]] == [
        f"{folder}/score.py:main",
        "scores.mine:main",
    ]
    assert [each.folder for each in config.evaluators[2:]] == [str(folder), str(folder / "a")]
    assert override(config, []) == config


@pytest.mark.parametrize(
    ("base", "field"),
    [
        ("prompts: {vote: gone.j2}", "prompts.vote"),
        ("llm_configs: [{model: local/gone.gguf}]", "llm_configs.0.model"),
        ("evaluators: [{type: python, name: p, function: 'gone.py:f'}]", "evaluators.0.function"),
        ("evaluators: [{type: command, name: c, command: [a], folder: gone}]", "evaluators.0.folder"),
    ],
)
def test_a_missing_file_is_found_before_the_run(base, field):
    with pytest.raises(InputError, match=f"^the configuration: {field}: .*gone"):
        load_config(base)


def test_overriding_a_stored_configuration_changes_only_what_is_named():
    config = Config(protocol="lean", peers=4, budget_usd=1)
    assert override(config, ["budget_usd=2"]) == Config(protocol="lean", peers=4, budget_usd=2)
    assert override(config, {"protocol": "classic"}) == Config(peers=4, budget_usd=1)
    assert override(Config(), ["protocol=lean"]) == Config(protocol="lean")


parts = st.sampled_from([*Config.model_fields, "0", "1", "", "model", "rubric", "type", "llm_config", "vote"])
values = st.sampled_from(["1", "null", "x", "[]", "{}", "[1]", "[{}]", "{type: command}", "[{type: [1]}]"])


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.lists(parts, min_size=1, max_size=3).map(".".join), values), max_size=2))
def test_any_overrides_give_an_error_or_a_configuration_that_survives_storing(pairs):
    with suppress(InputError):
        config = load_config(None, None, map("=".join, pairs))
        assert Config.model_validate_json(config.model_dump_json()) == config


def test_loading_imports_nothing_heavy():
    code = "import sys, slow_thinker.inputs.config; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"prefect", "litellm", "sqlalchemy", "scipy"} & set(modules.split())
