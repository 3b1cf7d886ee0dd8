"""Studies through the real flow, in this process."""

import json
from pathlib import Path

import pytest
from prefect.client.schemas.filters import ArtifactFilter
from prefect.context import FlowRunContext
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

from slow_thinker.flows import study as study_flow
from slow_thinker.models.assessment import Score
from slow_thinker.models.errors import BudgetReached, InputError
from slow_thinker.service.studies import study_locally
from slow_thinker.store.deletion import delete_runs
from slow_thinker.store.leases import Leases
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.results import save
from slow_thinker.store.studies import begin_study, list_studies
from slow_thinker.studies.design import study_request
from slow_thinker.studies.listener import StudyListener
from slow_thinker.studies.publishing import publish_study
from tests.support.commands import write_json
from tests.support.standin import Answer

ONE_CALL = {"num_proposers": 1, "num_voters": 0, "refinement_rounds": 0}
CHECKS = {"type": "checks", "name": "form", "min_steps": 1}


class Notices(StudyListener):
    def __init__(self):
        self.texts = []

    def notice(self, text):
        if not text.startswith("Using the Prefect server"):
            self.texts.append(text)


@pytest.fixture
def study(provider):
    """Runs of one call each, unless the fields say otherwise."""

    def make(cases=2, **fields):
        tasks = [{"task": f"Plan move {number}."} for number in range(1, cases + 1)]
        return {"name": "s", "cases": tasks, "base": {"llm_configs": [provider.llm()], **ONE_CALL}} | fields

    return make


@pytest.fixture
def run(prefect):
    return lambda study, listener=None, **how: study_locally(
        study_request(study, **how), listener or Notices()
    )


@pytest.fixture
def dear(provider):
    """A base whose runs each make one call, which may cost $1 and does."""
    provider.script = lambda seen: Answer(usage=(len(seen.text) // 4, 1000))
    price = {"input_per_mtok": 0, "output_per_mtok": 1000}
    return {"llm_configs": [provider.llm(price=price, max_tokens=1000)], **ONE_CALL}


def rows(outcome):
    return [json.loads(line) for line in Path(outcome.jsonl).read_text().splitlines()]


def test_a_failed_run_stops_no_other_and_is_counted(run, study, provider, home):
    provider.script = lambda seen: "No plan." if "move 2" in seen.text else None
    heard = Notices()
    outcome = run(study(3, evaluators=[CHECKS], max_concurrent_runs=1), heard)

    assert (outcome.status, outcome.exit_code, outcome.progress.failed) == ("completed", 0, 1)
    assert [row["status"] for row in rows(outcome)] == ["completed", "failed", "completed"]
    assert "(case-2, base, #1) failed" in "\n".join(heard.texts)
    assert f"studies/{outcome.id}.html" in (home / "reports/index.html").read_text()


def test_a_study_whose_runs_all_fail_has_failed(run, study, provider):
    provider.script = lambda seen: "No plan."
    outcome = run(study())
    assert (outcome.status, outcome.exit_code, len(rows(outcome))) == ("failed", 1, 2)


def test_the_last_arms_missing_key_is_found_before_anything_is_spent(run, study, provider, store):
    with pytest.raises(InputError, match="ABSENT_KEY"):
        run(study(arms={"a": {}, "b": {"llm_configs.0.api_key_env": "ABSENT_KEY"}}))
    assert (provider.requests, list_studies(store)) == ([], [])


def test_the_budget_holds_over_concurrent_runs_and_a_higher_one_resumes(run, study, provider, dear):
    stopped = run(study(6, base=dear, budget_usd=3.5))
    assert (stopped.status, stopped.exit_code, len(provider.requests)) == ("interrupted", 4, 3)
    assert stopped.progress.spent.known_cost_usd == pytest.approx(3) and stopped.report

    heard = Notices()
    resumed = run(study(6, base=dear, budget_usd=6, max_concurrent_runs=2), heard)
    assert (resumed.id, resumed.exit_code, len(provider.requests)) == (stopped.id, 0, 6)
    assert "3 of 6 runs finished earlier" in "\n".join(heard.texts)


def test_a_runs_own_budget_stops_only_that_run(run, study, provider, dear):
    stopped = run(study(1, base=dear, arms={"a": {"budget_usd": 0.5}, "b": {}}, max_concurrent_runs=1))
    assert (stopped.exit_code, [row["status"] for row in rows(stopped)]) == (4, ["interrupted", "completed"])

    resumed = run(study(1, base=dear, arms={"a": {"budget_usd": 1}, "b": {}}))
    assert (resumed.id, resumed.exit_code, len(provider.requests)) == (stopped.id, 0, 2)


def test_a_resume_leaves_failed_runs_and_new_or_finished_starts_afresh(run, study, provider, dear):
    provider.script = lambda seen: Answer(
        "No plan." if "move 1" in seen.text else None, usage=(len(seen.text) // 4, 1000)
    )
    short = study(3, base=dear, budget_usd=2, max_concurrent_runs=1)
    first, replace = run(short), run(short, new=True)
    provider.requests.clear()
    resumed = run(short | {"budget_usd": 3})

    assert first.id != replace.id == resumed.id
    assert (resumed.status, resumed.progress.failed, len(provider.requests)) == ("completed", 1, 1)
    assert run(short | {"budget_usd": 0}).id not in (first.id, replace.id)


def test_a_live_study_is_not_run_twice(run, study, provider, store):
    with Leases(store) as leases:
        begin_study(leases, study_request(study()))
        with pytest.raises(InputError, match="is being run by process"):
            run(study())
    assert ([each.status for each in list_studies(store)], provider.requests) == (["running"], [])


def test_arms_share_first_drafts_within_a_case_and_repeat(run, study, provider, store):
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")]}
    arms = {"refine": {}, "hotter": ONE_CALL | {"llm_configs.0.temperature": 1.5}}
    design = study(1, base=base, baselines=["one-call", "vote-only"], arms=arms, repeats=2)
    outcome = run(design | {"share_first_drafts": True})

    table = rows(outcome)
    assert [row["calls"] for row in table] == [1, 4, 6, 1] * 2
    assert len(provider.requests) == outcome.progress.spent.calls == 2 * (12 - 3)
    billed = (provider.input_tokens + 5 * provider.output_tokens) / 1e6
    assert outcome.progress.spent.known_cost_usd == pytest.approx(billed)
    assert sum(row["paid_usd"] for row in table) == pytest.approx(billed)
    assert sum(row["cost_usd"] for row in table) > billed * 1.01
    records = [load_run(store, row["run_id"]) for row in table]
    payers = {call.id: record.cell for record in records for call in record.calls}
    shared = [(r.cell, payers[c.shared_from]) for r in records for c in r.calls if c.shared_from]
    assert len(shared) == 6
    assert all(to.repeat == by.repeat and "hotter" not in (to.arm, by.arm) for to, by in shared)


def test_nothing_is_shared_unasked(run, study, provider):
    run(study(1, arms={"a": {}, "b": {}}))
    assert len(provider.requests) == 2


def test_a_report_that_cannot_be_written_leaves_the_study_and_its_exports(run, study, home):
    class Blocking(Notices):
        def study_started(self, study):
            super().study_started(study)
            (home / f"reports/studies/{study.id}.html").mkdir(parents=True)

    heard = Blocking()
    outcome = run(study(1), heard)

    assert (outcome.exit_code, outcome.report, len(rows(outcome))) == (0, None, 1)
    assert "The report could not be written" in "\n".join(heard.texts)


def test_scores_added_or_replaced_later_reach_the_report(run, study, store):
    outcome = run(study(evaluators=[CHECKS]))
    for each in list_runs(store):
        scored = {"proposal_id": load_run(store, each.id).plan.proposal_id, "value": 0.25}
        given = {"form": "replaced", "later": "alike"}
        save(store, each.id, *(Score(evaluator=n, evaluator_id=i, **scored) for n, i in given.items()))

    results = publish_study(store, outcome.id, pytest.fail)

    assert results.findings.evaluators == ["form", "later"]
    assert results.findings.main_score(results.findings.arms[0]).mean == 0.25
    assert [row["score.later"] for row in rows(results)] == [0.25, 0.25]


def test_each_flow_run_is_a_new_study_and_a_retry_resumes_it(prefect, study, provider, dear, store, tmp_path):
    file = write_json(tmp_path / "study.json", study(base=dear, budget_usd=1))
    states = [study_flow.study(str(file), return_state=True) for _ in range(2)]
    assert all(isinstance(state.result(raise_on_failure=False), BudgetReached) for state in states)

    write_json(file, study(5, base=dear, budget_usd=9))
    flow_run_id = states[0].state_details.flow_run_id
    prefect.set_flow_run_state(flow_run_id, Scheduled(), force=True)
    study_id = run_flow(study_flow.study, prefect.read_flow_run(flow_run_id), {"study": str(file)})

    stored = [(each.id == study_id, each.status) for each in list_studies(store)]
    assert (stored, len(provider.requests)) == ([(False, "interrupted"), (True, "completed")], 3)
    assert f"study:{study_id[:8]}" in prefect.read_flow_run(flow_run_id).tags
    own = prefect.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [flow_run_id]}))
    assert [study_id in each.data for each in own if each.key == "study-summary"] == [True]


def test_the_flow_run_keeps_nothing_of_its_runs_tasks(run, study):
    class Looking(Notices):
        def study_reported(self, results):
            context = FlowRunContext.get()
            self.states = {state.id for state, *_ in context.run_results.values()}
            self.cancel_events = dict(context.task_runner._cancel_events)

    heard = Looking()
    run(study(), heard)
    assert (len(heard.states), heard.cancel_events) == (2, {})  # The study's own first and last tasks.


def test_an_outage_stops_the_study_and_spoils_no_run(run, study, provider, store):
    provider.script = lambda seen: Answer(status=402) if len(provider.requests) > 2 else None
    design = study(cases=14, max_concurrent_runs=1)
    stopped = run(design)
    assert (stopped.status, stopped.exit_code, len(provider.requests)) == ("interrupted", 1, 12)

    provider.script = None
    resumed = run(design)
    assert (resumed.id, resumed.progress.completed, len(provider.requests)) == (stopped.id, 14, 24)


def test_deleting_runs_frees_none_of_the_studys_budget(run, study, dear, provider, store):
    design = study(cases=4, base=dear, budget_usd=2.5, max_concurrent_runs=1)
    assert run(design).exit_code == 4
    delete_runs(store, [each.id for each in list_runs(store)])
    assert (run(design).exit_code, len(provider.requests)) == (4, 2)


def test_a_study_that_reaches_its_budget_while_judging_scores_the_run_when_resumed(run, study, dear, store):
    judge = {"type": "judge", "name": "judge", "llm_config": dear["llm_configs"][0]}
    assert run(study(cases=1, base=dear, evaluators=[judge], budget_usd=1.5)).exit_code == 4

    judge["llm_config"] = judge["llm_config"] | {"max_concurrency": 1}
    assert run(study(cases=1, base=dear, evaluators=[judge], budget_usd=9)).exit_code == 0
    [listed] = list_runs(store)
    assert [score.value for score in load_run(store, listed.id).scores] == [0]


def test_an_invalid_shared_draft_gives_no_arm_a_second_chance_even_on_a_resume(run, study, provider, store):
    price = {"input_per_mtok": 0, "output_per_mtok": 1000}
    panel = [provider.llm(name, price=price, max_tokens=1000) for name in ("m1", "m2")]
    failures = [Answer("No plan.", usage=(1, 0))]

    def script(seen):
        return (
            failures.pop() if seen.model == "m2" and failures else Answer(usage=(len(seen.text) // 4, 1000))
        )

    def design(first_cap):
        arms = {"first": {"budget_usd": first_cap}, "second": {"ballot_order": "fixed"}}
        base = {"llm_configs": panel, "refinement_rounds": 0, "num_voters": 2}
        return study(cases=1, base=base, arms=arms, share_first_drafts=True, max_concurrent_runs=1)

    provider.script = script
    assert (run(design(2.5)).exit_code, run(design(9)).exit_code) == (4, 0)
    drafts = {each.cell.arm: len(load_run(store, each.id).proposals) for each in list_runs(store)}
    assert drafts == {"first": 1, "second": 1}
