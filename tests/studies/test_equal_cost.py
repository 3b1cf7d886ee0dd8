"""The baseline that spends what the panel did."""

import pytest

from slow_thinker.models.errors import InputError
from slow_thinker.runtime.requests import revision_request
from slow_thinker.service.estimates import estimate_arms
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.studies.design import study_request
from slow_thinker.studies.estimates import with_equal_cost
from tests.support.local_flows import run_study
from tests.support.standin import Answer


def per_call(dollars):
    return {"input_per_mtok": 0, "output_per_mtok": dollars * 1000}


@pytest.fixture
def study(provider):
    """The panel is one call to `big`. Every call writes 1,000 tokens, unless a test says otherwise."""
    provider.script = lambda seen: Answer(usage=(1000, 1000))

    def make(own=1, panel=3, cases=1, **fields):
        small, big = (None if each is None else per_call(each) for each in (own, panel))
        return {
            "name": "s",
            "cases": [{"task": f"Plan move {number}."} for number in range(1, cases + 1)],
            "base": {
                "llm_configs": [provider.llm("m1", price=small)],
                "num_voters": 0,
                "generate_report": False,
            },
            "baselines": ["equal-cost"],
            "arms": {"panel": {"llm_configs": [provider.llm("big", price=big)], "refinement_rounds": 0}},
            "max_concurrent_runs": 1,
        } | fields

    return make


@pytest.fixture
def run(prefect):
    return run_study


def matching_runs(store):
    return [load_run(store, each.id) for each in reversed(list_runs(store)) if each.cell.arm == "equal-cost"]


@pytest.mark.parametrize(("panel", "calls"), [(0.2, 1), (3.4, 3), (3.6, 4), (100, 21)])
def test_it_stops_at_the_nearest_round(run, study, store, panel, calls):
    assert run(study(panel=panel)).status == "completed"
    assert [len(each.calls) for each in matching_runs(store)] == [calls]


@pytest.mark.parametrize("price", [0, None])
def test_without_prices_it_matches_each_cases_tokens_under_one_config(run, study, store, provider, price):
    def script(seen):
        return Answer(usage=(1000, 1000 if seen.model == "m1" else 3000 if "move 1" in seen.text else 7000))

    provider.script = script
    run(study(price, price, cases=2, max_concurrent_runs=4))
    runs = matching_runs(store)
    assert {each.cell.case: len(each.calls) for each in runs} == {"case-1": 2, "case-2": 4}
    assert len({each.config_id for each in runs}) == 1


def test_it_has_the_prompts_of_self_refine_and_can_match_any_arm(run, study, store):
    run(study(baselines=["equal-cost", "self-refine"], equal_cost_to="self-refine"))
    prompts = {each.cell.arm: [c.prompt for c in load_run(store, each.id).calls] for each in list_runs(store)}
    assert prompts["equal-cost"] == prompts["self-refine"] and len(prompts["equal-cost"]) == 2


def test_it_waits_out_the_panels_outage_and_resumes_after_its_own(run, study, store, provider):
    def down_when(condition):
        provider.script = lambda seen: Answer(status=401) if condition(seen) else Answer(usage=(1000, 1000))

    down_when(lambda seen: seen.model == "big")
    assert run(study()).status == "interrupted" and not matching_runs(store)
    down_when(lambda seen: "<proposal" in seen.text)
    assert run(study()).status == "interrupted"
    down_when(lambda seen: False)
    assert run(study()).status == "completed"
    (matching,) = matching_runs(store)
    assert [call.outcome for call in matching.calls] == ["ok", "failed", "ok", "ok"]


def test_a_dry_run_gives_it_the_panels_cost(study):
    request = study_request(study())
    arms = with_equal_cost(request.design, estimate_arms(request))
    assert (arms["equal-cost"].low_usd, arms["equal-cost"].high_usd) == (
        arms["panel"].low_usd,
        arms["panel"].high_usd,
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"equal_cost_to": "nobody"},
        {"equal_cost_to": "equal-cost"},
        {"equal_cost_to": "panel", "baselines": []},
    ],
)
def test_mistakes_are_named(study, fields):
    with pytest.raises(InputError, match="equal_cost_to: "):
        study_request(study(**fields))


def test_a_revision_of_its_run_keeps_to_the_rounds_that_it_made(run, study, store):
    run(study(panel=3))
    [own] = [each for each in list_runs(store) if each.cell.arm == "equal-cost"]
    assert revision_request(own.id, "Shorter.").config.refinement_rounds == 2
