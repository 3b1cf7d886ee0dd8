import pytest

from slow_thinker.inputs.validation import validated
from slow_thinker.models.case import Case
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError

KEY = "sk-canary0123456789abcdefghij"
JUDGE = {"type": "judge", "name": "j"}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"refinment_rounds": 1}, "refinment_rounds: is not a known key. Did you mean `refinement_rounds`?"),
        ({"llm_configs": [{"model": "m", "temp": 1}]}, "llm_configs.0.temp: is not a known key."),
        ({"llm_configs": [{"model": "m", "maxTokens": 1}]}, "Did you mean `max_tokens`?"),
        (
            {"evaluators": [JUDGE | {"rubrik": {}}]},
            "evaluators.0.rubrik: is not a known key. Did you mean `rubric`",
        ),
        ({"evaluators": [JUDGE | {"llm_config": {"modle": "m"}}]}, "Did you mean `model`?"),
        ({"analyst": {"zzz": 1}}, "The keys here are llm_configs, rubric."),
        ({"temperature": 1}, "belongs under `llm_configs`"),
        ({"llm_configs": [{"model": "m", "api_key": KEY}]}, "api_key_env"),
        ({"llm_configs": [{"model": "m", "api_key_env": KEY}]}, "should be the name of a variable"),
        ({"llm_configs": [{"model": "m", f"api_key:{KEY}": None}]}, "llm_configs.0.(a key not shown)"),
        ({"llm_configs": [KEY]}, "llm_configs.0: should be a mapping"),
        ({"llm_configs": []}, "at least 1"),
        ({"evaluators": [{"type": KEY}]}, "evaluators.0: its `type` should be one of 'checks'"),
        ({"evaluators": [{"name": "x"}]}, "evaluators.0: needs a `type`"),
        ({"prompts": {"votes": "x"}}, "prompts.votes: should be 'task'"),
        ({"protocol": KEY}, "protocol: should be 'classic', 'lean' or 'thorough'."),
        ({"budget_usd": "2,5"}, "budget_usd: should be a number such as 2.5"),
        ({"refinement_rounds": True}, "not true or false"),
        ({"refinement_rounds": 21}, "20"),
        ({"refinement_rounds": None}, "has no value"),
        ({"num_voters": 0}, "nobody would choose"),
        ({f"k{n}": 1 for n in range(25)}, "and 15 more"),
    ],
)
def test_an_error_names_the_file_the_field_and_the_fix_but_no_value(data, said):
    with pytest.raises(InputError, match=r"^base\.yaml: ") as caught:
        validated(Config, data, "base.yaml")
    assert said in str(caught.value)
    assert "canary" not in str(caught.value)


def test_a_setting_at_the_top_of_a_case_is_sent_to_config():
    with pytest.raises(InputError, match="put it under `config`"):
        validated(Case, {"task": "Go", "num_voters": 1}, "case.json")


def test_a_number_where_text_is_meant_is_that_text():
    data = {"evaluators": [{"type": "command", "name": 1, "command": ["sleep", 0.5]}]}
    (evaluator,) = validated(Config, data, "base.yaml").evaluators
    assert (evaluator.name, evaluator.command) == ("1", ["sleep", "0.5"])
    assert data["evaluators"][0]["name"] == 1
