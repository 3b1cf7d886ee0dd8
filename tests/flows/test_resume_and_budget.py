"""No stored answer is paid for twice, and no budget is passed."""

import pytest
from prefect.blocks.system import Secret

from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.requests import resume_request, revision_request
from slow_thinker.service.local_flow import run_locally
from slow_thinker.store.deletion import delete_runs
from slow_thinker.store.records import list_runs
from slow_thinker.store.runs import import_run
from tests.support.panels import Panel
from tests.support.recorded import Recording
from tests.support.standin import Answer


def resume(run, **overrides):
    return run_locally(resume_request(run, overrides), Listener())


def dear_panel(provider):
    """A call may cost $1, and through `costing` it does cost what is asked."""
    price = {"input_per_mtok": 0, "output_per_mtok": 1000}
    return [provider.llm(f"m{slot}", price=price, max_tokens=1000) for slot in (1, 2, 3)]


def costing(dollars, panel):
    return lambda seen: Answer(panel(seen), usage=(len(seen.text) // 4, round(dollars * 1000)), delay=0.1)


def test_a_failed_run_resumes_from_the_round_that_failed(collaborate, provider):
    provider.script = Panel(faults={(model, "proposal", 1): Answer(status=401) for model in Panel.TREES})
    failed = collaborate()
    run = resume(failed)

    assert (failed.status, run.status, run.id, run.error) == ("failed", "completed", failed.id, None)
    assert run.proposals[:3] == failed.proposals
    assert len(provider.requests) == len(run.calls) == 12
    assert [
        call.attempt for call in run.calls if (call.round, call.slot, call.stage) == (1, 1, "propose")
    ] == [1, 2]


def test_a_missed_quorum_fails_the_run_and_a_resume_asks_only_the_missing_voters(collaborate, provider):
    provider.script = Panel(faults={("m2", "vote", 0): "Pass."})
    failed = collaborate(refinement_rounds=0, quorum=3)
    run = resume(failed)

    assert (failed.status, failed.plan) == ("failed", None)
    assert (run.plan.valid_votes, len(provider.requests)) == (3, 7)


def test_a_resume_counts_every_stored_vote_even_one_that_could_be_skipped(collaborate, provider):
    provider.script = Panel(faults={(model, "vote", 0): "Pass." for model in ("m1", "m2", "m3")})
    run = resume(collaborate(refinement_rounds=0, num_voters=5, quorum=3, skip_decided_votes=True))

    assert (run.plan.valid_votes, run.plan.skipped_voters, len(run.votes)) == (5, 0, 5)


def test_the_budget_stops_a_run_mid_round_and_a_higher_one_finishes_it(collaborate, provider):
    provider.script = costing(0.9, Panel(faults={("m1", "proposal", 0): "Invalid, and paid for."}))
    stopped = collaborate(llm_configs=dear_panel(provider), budget_usd=4)

    assert (stopped.status, stopped.exit_code, len(provider.requests)) == ("interrupted", 4, 4)
    assert stopped.usage.known_cost_usd == pytest.approx(3.6)
    assert (resume(stopped).exit_code, len(provider.requests)) == (4, 4)
    run = resume(stopped, budget_usd=10)
    assert (run.status, run.stopped_by_budget, len(provider.requests)) == ("completed", False, 9)


def test_calls_wait_for_each_other_when_only_their_worst_cases_are_too_much(collaborate, provider):
    provider.script = costing(0.05, Panel())
    run = collaborate(llm_configs=dear_panel(provider), budget_usd=1.5, refinement_rounds=0)

    assert (run.status, provider.most_in_flight, len(run.calls)) == ("completed", 1, 6)


def test_a_call_of_unknown_cost_holds_its_worst_case(collaborate, provider):
    provider.script = lambda seen: Answer(usage=False)
    run = collaborate(llm_configs=dear_panel(provider), budget_usd=3.5)

    assert (run.exit_code, len(provider.requests), run.usage.unpriced_calls) == (4, 3, 3)


def test_a_budget_needs_prices(collaborate, provider):
    with pytest.raises(InputError, match="`price`"):
        collaborate(llm_configs=[provider.llm(price=None)], budget_usd=1)
    assert provider.requests == []


def test_a_resume_cannot_change_the_protocol(collaborate, provider):
    provider.script = Panel(faults={"proposal": "No."})
    with pytest.raises(InputError, match="settings that it began with"):
        resume(collaborate(), refinement_rounds=3)


def test_an_imported_run_never_chooses_the_server_or_the_key(collaborate, provider, store):
    provider.script = Panel(faults={"proposal": "No."})
    theirs = collaborate()
    delete_runs(store, [theirs.id])
    import_run(store, theirs)
    with pytest.raises(InputError, match="was imported"):
        resume(theirs)


def test_an_address_inside_a_models_name_counts_as_choosing_the_server():
    assert Config(llm_configs=[{"model": "huggingface/http://127.0.0.1:9"}]).reaches_outside


def test_a_revision_starts_from_an_earlier_plan_and_the_feedback(collaborate, provider):
    provider.script = Panel()
    earlier = collaborate(refinement_rounds=0)
    run = run_locally(revision_request("last", "Cut this to two weeks."), Listener())

    assert run.prompt.earlier_plan.run_id == earlier.id
    assert (run.config_id, run.prompt.task) == (earlier.config_id, earlier.prompt.task)
    assert run.prompt_id != earlier.prompt_id
    assert all(words in run.calls[0].prompt[0].content for words in ("ash0 step 2 (after 1)", "to two weeks"))


def thinking_for(tokens, panel):
    """A model that writes so many tokens, and is cut off at a lower cap."""

    def script(seen):
        cap = seen.body.get("max_tokens", tokens)
        if cap < tokens:
            return Answer('{"reasoning": "So', finish_reason="length", usage=(500, cap))
        return Answer(panel(seen), usage=(500, tokens))

    return script


def test_a_budget_that_is_never_reached_changes_no_request(collaborate, provider):
    bodies = []
    for budget_usd in (None, 1000):
        provider.script, provider.requests = thinking_for(20_000, Panel()), []
        run = collaborate(budget_usd=budget_usd, seed=1)
        assert run.plan.valid_votes == 3
        bodies.append(sorted(str(seen.body) for seen in provider.requests))
    assert bodies[0] == bodies[1]


@pytest.mark.parametrize("budget_usd", [0.05, 0.3, 0.55])
def test_a_reply_that_the_budget_cuts_off_stops_the_run_and_loses_no_plan(collaborate, provider, budget_usd):
    provider.script = thinking_for(20_000, Panel())
    stopped = collaborate(budget_usd=budget_usd, refinement_rounds=0)
    assert stopped.exit_code == 4
    assert 0 < stopped.usage.known_cost_usd <= budget_usd

    run = resume(stopped, budget_usd=10)
    assert (len(run.proposals), run.plan.valid_votes) == (3, 3)


def test_a_run_whose_likely_cost_fits_completes(collaborate, provider):
    provider.script = recording = Recording("incident")
    run = collaborate(recording.case, **recording.base(provider, budget_usd=1))
    assert (run.status, run.plan.valid_votes, len(run.calls)) == ("completed", 3, 12)


@pytest.mark.parametrize(
    "setting",
    ["timeout_s=900", "max_concurrency=1", "requests_per_minute=6000", "llm_configs.1.max_tokens=900"],
)
def test_a_resume_takes_the_settings_that_errors_advise(collaborate, provider, setting):
    provider.script = Panel(faults={(model, "proposal", 0): Answer(status=401) for model in Panel.TREES})
    run = run_locally(resume_request(collaborate(refinement_rounds=0), [setting]), Listener())

    name, value = setting.rpartition(".")[2].split("=")
    assert (run.status, getattr(run.config.llm_for(2), name)) == ("completed", int(value))
    assert run.config_id == run.config.id


def test_a_key_in_use_that_is_pasted_in_the_case_is_refused_before_any_call(
    collaborate, provider, store, monkeypatch
):
    key = "k7Qp2mZx9Lw4Rt8v"
    monkeypatch.setenv("MINE", key)
    Secret(value=key[::-1]).save("pasted-key", overwrite=True)
    for source, pasted in [({"api_key_env": "MINE"}, key), ({"api_key_block": "pasted-key"}, key[::-1])]:
        with pytest.raises(InputError, match="is written in the context") as refusal:
            collaborate(
                {"task": "Plan.", "context": f"Log in with {pasted}."}, llm_configs=[provider.llm(**source)]
            )
        assert pasted not in str(refusal.value)
    assert (provider.requests, list_runs(store)) == ([], [])
