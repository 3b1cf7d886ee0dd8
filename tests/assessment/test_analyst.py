import json
import signal
from pathlib import Path

import pytest
from prefect.client.schemas.filters import FlowRunFilter

from slow_thinker.assessment.requests import analysis_request
from slow_thinker.flows.analyze import analyze
from slow_thinker.models.errors import BudgetReached, InputError
from slow_thinker.models.llm_config import DEFAULT_MODEL
from slow_thinker.store.records import load_run
from slow_thinker.store.runs import import_run
from tests.support.assessors import biased, discerning, grade_of
from tests.support.commands import start, wait_until, write_json
from tests.support.records import failed_run, make_run
from tests.support.standin import Answer


def stored(store, run):
    import_run(store, run)
    return load_run(store, run.id)


def own_record(run):
    return run.model_dump(exclude={"analyses", "assessment_calls", "report"})


def test_a_configured_analyst_reads_blind_in_a_subflow_and_a_second_analysis_is_added(
    collaborate, provider, prefect, store
):
    provider.script = discerning
    run = collaborate(analyst={"llm_configs": [provider.llm("critic")]})

    (found,) = run.analyses
    assert (found.status, found.error) == ("completed", None)
    assert {grade_of(run, each): place for each, place in found.places.items()} == {5: 1, 4: 2, 3: 3}
    assert {each.proposal_id: each.text for each in found.comments} == {
        each.id: f"It is of grade {grade_of(run, each.id)}." for each in run.proposals
    }
    assert found.best_first_draft_id == run.proposals[1].id
    assert len(run.assessment_calls) == 8
    assert all(call.job_id == found.id and call.cost_usd for call in run.assessment_calls)
    read = " ".join(seen.text for seen in provider.requests if seen.model == "critic").lower()
    assert not [word for word in ("openai/m", "private", "vote", "winner", "draft", "round") if word in read]
    assert "The analyst disagrees with the vote" in Path(run.report).read_text()
    subflows = prefect.read_flow_runs(
        flow_run_filter=FlowRunFilter(parent_flow_run_id={"any_": [run.flow_run_id]})
    )
    assert [each.state.name for each in subflows] == ["Completed"]

    provider.script = biased
    second_id = analyze(run.id[:8], {"analyst": {"llm_configs": [provider.llm("a"), provider.llm("b")]}})
    after = load_run(store, run.id)
    first, second = after.analyses
    assert (first, second.id, own_record(after)) == (found, second_id, own_record(run))
    assert (list(second.places.values()), second.verdict) == ([1, 1, 1], "no_clear_difference")
    assert "3 first drafts tied" in second.error
    assert len(second.comments) == 6


def test_an_invalid_ranking_fails_the_analysis_but_not_the_run(collaborate, provider):
    def script(seen):
        return discerning(seen) | ({"ranking": [1, 1, 2]} if seen.schema_name == "rank" else {})

    provider.script = script
    run = collaborate(refinement_rounds=0, analyst={"llm_configs": [provider.llm("critic")]})

    (found,) = run.analyses
    assert (run.exit_code, found.status, found.rankings, found.verdict) == (0, "failed", [], None)
    assert "each number from 1 to 3 once" in found.error
    assert [call.outcome for call in run.assessment_calls] == ["invalid"] * 2


def test_a_winner_that_is_the_best_first_draft_is_not_compared_with_itself(collaborate, provider):
    analyst = {"llm_configs": [provider.llm("critic")]}
    run = collaborate(llm_configs=[provider.llm()], refinement_rounds=0, analyst=analyst)

    assert run.analyses[0].verdict == "same_plan"
    assert [call.stage for call in run.assessment_calls] == ["rank", "comment"]


def test_the_budget_stops_an_analysis(prefect, provider, store):
    run = stored(store, make_run())
    with pytest.raises(BudgetReached):
        analyze(run.id, {"analyst": {"llm_configs": [provider.llm()]}, "budget_usd": 0})

    (found,) = load_run(store, run.id).analyses
    assert (found.status, found.exit_code, provider.requests) == ("interrupted", 4, [])
    assert "resume" not in found.error


def test_ctrl_c_leaves_the_analysis_interrupted_with_what_was_answered(prefect, provider, store, tmp_path):
    run = stored(store, make_run())
    provider.script = lambda seen: Answer(delay=0 if seen.schema_name == "rank" else 600)
    base = write_json(tmp_path / "base.json", {"analyst": {"llm_configs": [provider.llm()]}})
    with start("analyze", "last", "--base", base, "--json") as process:
        try:
            wait_until(lambda: len(provider.requests) == 8 or process.poll() is not None)
            process.send_signal(signal.SIGINT)
            printed, complaints = process.communicate(timeout=60)
        finally:
            process.kill()

    assert process.returncode == 130, complaints
    found = json.loads(printed)
    assert (found["status"], len(found["places"])) == ("interrupted", 3)
    assert [call["outcome"] for call in found["calls"]] == ["ok"] * 4 + ["interrupted"] * 4
    assert own_record(load_run(store, run.id)) == own_record(run)


@pytest.mark.parametrize(
    "reach", [{"api_base": "http://127.0.0.1:9/v1"}, {"api_key_env": "MY_KEY"}, {"api_key_block": "mine"}]
)
def test_a_stored_server_or_key_is_used_only_if_it_is_given_again(store, reach):
    llm = {"model": "openai/critic", **reach}
    run = stored(store, make_run(analyst={"llm_configs": [llm], "rubric": {"wit": "Amuses."}}))

    def chosen(base):
        request = analysis_request(run.id, base)
        config = request.analysis.config
        return config.llm_configs[0].model, list(config.rubric), request.notice is not None

    assert chosen(None) == (DEFAULT_MODEL, ["wit"], True)
    assert chosen({"llm_configs": [llm | {"model": "groq/other"}]}) == (DEFAULT_MODEL, ["wit"], True)
    assert chosen({"llm_configs": [llm]}) == ("openai/critic", ["wit"], False)


def test_a_run_without_a_plan_is_refused(store):
    with pytest.raises(InputError, match="slow-thinker resume"):
        analysis_request(stored(store, failed_run()).id)
