import json
import sys
from pathlib import Path

import pytest
from prefect.client.schemas.filters import FlowRunFilter

from slow_thinker.assessment.requests import evaluation_request
from slow_thinker.flows.evaluate import evaluate_runs
from slow_thinker.models.errors import InputError
from slow_thinker.runtime.listener import Listener
from slow_thinker.service.local_flow import in_flow
from slow_thinker.service.studies import study_locally
from slow_thinker.store.deletion import delete_runs
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.runs import import_run
from slow_thinker.studies.design import study_request
from slow_thinker.studies.listener import StudyListener
from tests.support.assessors import biased, discerning, grade_of, qualities
from tests.support.commands import slow_thinker, write_json
from tests.support.records import make_run
from tests.support.standin import Answer

SHORT = {"type": "checks", "name": "short", "max_steps": 50}
LONG = {"type": "checks", "name": "long", "min_steps": 50}


def judge(provider, **settings):
    return {"type": "judge", "name": "judge", "llm_config": provider.llm("critic", **settings)}


def evaluate(store, run, *evaluators, replace=False, **settings):
    request = evaluation_request([run.id], {"evaluators": list(evaluators), **settings}, replace=replace)
    in_flow("evaluate", "test", Listener(), lambda workspace: evaluate_runs(workspace, request))
    return load_run(store, run.id)


def values(run, name):
    return {each.proposal_id: each.value for each in run.scores if each.evaluator == name}


def test_every_proposal_of_every_round_is_scored(collaborate, provider):
    provider.script = discerning
    run = collaborate(evaluators=[SHORT, LONG, judge(provider)])

    ids = [each.id for each in run.proposals]
    assert (run.status, len(ids)) == ("completed", 6)
    assert (values(run, "short"), values(run, "long")) == (dict.fromkeys(ids, 1), dict.fromkeys(ids, 0))
    assert values(run, "judge") == {each: (grade_of(run, each) - 1) / 4 for each in ids}
    orders = [call.shown for call in run.assessment_calls]
    assert [len(order) for order in orders] == [3] * 4
    assert all(order[::-1] in orders for order in orders)
    assert all(call.cost_usd for call in run.assessment_calls)
    assert len(run.calls) == 9


def test_a_judge_that_fails_in_one_order_leaves_the_batch_unscored_and_only_that_is_asked_again(
    collaborate, provider, store
):
    def script(seen):
        grades = qualities(seen)
        if seen.schema_name == "judge" and grades[0] == 3:
            return Answer(status=400, error="Not today.")
        return biased(seen)

    provider.script = script
    panel = [provider.llm("m1"), provider.llm("m2")]
    run = collaborate(llm_configs=panel, refinement_rounds=0, evaluators=[judge(provider)])
    assert run.status == "completed"
    assert [(each.value, "Not today" in each.error) for each in run.scores] == [(None, True)] * 2

    provider.script, before = biased, len(provider.requests)
    again = evaluate(store, run, judge(provider))
    assert len(provider.requests) == before + 1
    assert [each.value for each in again.scores] == [0.875] * 2  # Marks of 5 and 4: the bias cancels.

    evaluate(store, run, judge(provider))
    assert len(provider.requests) == before + 1
    evaluate(store, run, judge(provider), replace=True)
    assert len(provider.requests) == before + 3


def test_a_judge_that_the_budget_stops_leaves_the_run_completed(collaborate, provider, store):
    dear = judge(provider, price={"input_per_mtok": 1000, "output_per_mtok": 1000})
    run = collaborate(llm_configs=[provider.llm()], refinement_rounds=0, evaluators=[dear], budget_usd=1)

    assert (run.exit_code, run.assessment_calls) == (0, [])
    assert [(each.value, "budget of $1" in each.error) for each in run.scores] == [(None, True)]
    raised = evaluate(store, run, dear, budget_usd=100)
    assert ([each.value for each in raised.scores], raised.config.budget_usd) == ([0], 1)


def test_evaluate_keeps_the_checkers_scores_and_paid_ones(collaborate, provider, store, tmp_path):
    ready = tmp_path / "ready"
    code = f"open({str(ready)!r}); print(1)"
    checker = {"type": "command", "name": "check", "command": [sys.executable, "-c", code]}
    panel = [provider.llm()]
    run = collaborate(llm_configs=panel, refinement_rounds=0, evaluators=[checker, SHORT], checker="check")
    assert list(values(run, "check").values()) == [None]

    ready.touch()
    with pytest.raises(InputError, match="was the checker"):
        evaluate(store, run, SHORT | {"name": "check"}, replace=True)
    with pytest.raises(InputError, match="--replace"):
        evaluate(store, run, LONG | {"name": "short"})
    after = evaluate(store, run, checker, checker | {"name": "again"}, LONG | {"name": "short"}, replace=True)
    assert {each.evaluator: each.value for each in after.scores} == {"check": None, "again": 1, "short": 0}


def test_an_imported_judges_reply_that_cannot_be_read_is_asked_for_again(collaborate, provider, store):
    provider.script = biased
    run = collaborate(llm_configs=[provider.llm()], refinement_rounds=0, evaluators=[judge(provider)])
    spoilt = [call.model_copy(update={"reply": "No marks."}) for call in run.assessment_calls]
    delete_runs(store, [run.id])
    unscored = [score.model_copy(update={"value": None, "error": "Lost."}) for score in run.scores]
    import_run(store, run.model_copy(update={"assessment_calls": spoilt, "scores": unscored}))
    before = len(provider.requests)

    again = evaluate(store, run, judge(provider))

    assert [each.value for each in again.scores] == [each.value for each in run.scores]
    assert len(provider.requests) > before


def test_evaluate_runs_none_of_the_evaluators_stored_in_a_run(prefect, store, tmp_path):
    trace = tmp_path / "trace"
    command = [sys.executable, "-c", f"open({str(trace)!r}, 'w')"]
    run = make_run(evaluators=[{"type": "command", "name": "theirs", "command": command}])
    import_run(store, run)
    with pytest.raises(InputError, match="No evaluator"):
        evaluation_request([run.id], None)

    after = evaluate(store, run, SHORT)

    assert (trace.exists(), after.config) == (False, run.config)
    assert [(each.evaluator, each.value) for each in after.scores] == [("short", 1)] * 6
    assert "short" in Path(after.report).read_text().partition('id="standings"')[2]


def test_a_study_analyses_without_subflows_and_its_runs_can_be_scored_later(
    prefect, provider, store, tmp_path
):
    base = {
        "llm_configs": [provider.llm()],
        "refinement_rounds": 0,
        "analyst": {"llm_configs": [provider.llm()]},
    }
    case = write_json(tmp_path / "case.json", {"task": "Plan a picnic."})
    design = {"name": "picnic", "cases": [str(case)], "base": base, "repeats": 2, "arms": {"alone": {}}}
    outcome = study_locally(study_request(design, new=False), StudyListener())

    done = slow_thinker("evaluate", "--study", outcome.id[:6], "--set", f"evaluators={json.dumps([SHORT])}")

    runs = [load_run(store, each.id) for each in list_runs(store)]
    assert (done.returncode, done.stdout.count("1 of 1")) == (0, 2)
    assert [(run.analyses[0].status, run.scores[0].value) for run in runs] == [("completed", 1)] * 2
    assert "score.short" in Path(outcome.csv).read_text()
    children = FlowRunFilter(parent_flow_run_id={"any_": [runs[0].flow_run_id]})
    assert prefect.read_flow_runs(flow_run_filter=children) == []
