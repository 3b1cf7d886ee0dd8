"""A provider's or an evaluator's fault is named, is never scored, and is mended by the same command."""

import json
from pathlib import Path

import pytest
from sqlalchemy import update

from slow_thinker.assessment.evaluators.scoring import evaluator_id, id_with_deadline
from slow_thinker.models.evaluators import JudgeEvaluator, PythonEvaluator
from slow_thinker.models.tables import StudyRow
from slow_thinker.reports.study import text as study_text
from slow_thinker.runtime.session import Session
from slow_thinker.store.database import open_store
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import list_studies, load_study
from tests.support import assessors
from tests.support.commands import slow_thinker, write_json
from tests.support.history import latest_artifacts
from tests.support.local_flows import run_study
from tests.support.panels import Panel, plans_in
from tests.support.standin import Answer

CHECKS = {"type": "checks", "name": "form", "min_steps": 1}
ONE_CALL = {"num_proposers": 1, "num_voters": 0, "refinement_rounds": 0}
REFUSED = Answer(status=401, error="Bad key.")


@pytest.fixture
def run(prefect):
    return run_study


@pytest.fixture
def study(provider):
    """Two arms that write the same plans at the same cost. Only the second has m3."""

    def make(cases=1, **fields):
        panels = {"sound": ["m1", "m2"], "shaky": ["m1", "m3"]}
        return {
            "name": "s",
            "cases": [{"task": f"Plan move {number}."} for number in range(1, cases + 1)],
            "arms": {arm: {"llm_configs": list(map(provider.llm, names))} for arm, names in panels.items()},
            "evaluators": [CHECKS],
        } | fields

    return make


def answering(fault=lambda seen: None):
    panel = Panel()
    return lambda seen: fault(seen) or Answer(panel(seen), usage=(100, 10))


def step_of(seen):
    return "vote" if seen.schema_name == "vote" else "refine" if plans_in(seen) else "draft"


def down(step, answer=REFUSED):
    return answering(lambda seen: answer if (seen.model, step_of(seen)) == ("m3", step) else None)


def rows(outcome):
    return [json.loads(line) for line in Path(outcome.jsonl).read_text().splitlines()]


def assert_as_if_unbroken(outcome, provider, store):
    sound, shaky = outcome.findings.arms
    assert (outcome.status, outcome.exit_code, outcome.findings.faults) == ("completed", 0, [])
    assert (shaky.usage, shaky.endings, shaky.scores) == (sound.usage, sound.endings, sound.scores)
    assert not any(amount.lower_bound for amount in shaky.per_plan.values())
    assert len({row["cost_usd"] for row in rows(outcome)}) == 1
    assert outcome.findings.spent.calls == outcome.progress.spent.calls == len(provider.requests)
    billed = (provider.input_tokens + 5 * provider.output_tokens) / 1e6
    assert outcome.findings.spent.known_cost_usd == pytest.approx(billed)
    assert list_studies(store)[0].faults == []


def test_a_dead_model_is_named_first_everywhere_and_its_arm_gets_no_verdict(
    prefect, study, provider, home, tmp_path
):
    provider.script = answering(lambda seen: REFUSED if seen.model == "m3" else None)
    done = slow_thinker("study", write_json(tmp_path / "study.json", study(2)))

    said = "openai/m3 gave no answer in 2 runs (2 in “shaky”): HTTP 401: Bad key."
    assert done.returncode == 1 and done.stdout.startswith(said), done.stdout
    assert "There is no verdict on “shaky”" in done.stdout and "0 of 2" in done.stdout
    (page,) = (home / "reports/studies").glob("*.html")
    assert said in page.read_text() and said in (home / "reports/index.html").read_text()
    assert page.with_suffix(".csv").read_text().count("openai/m3 gave no answer") == 4  # Two columns.
    (artifact,) = [each.data for each in latest_artifacts(prefect) if each.key and page.stem in each.data]
    assert artifact.splitlines()[2].startswith(f"> **{said}")


@pytest.mark.parametrize(
    ("step", "answer", "asked_again"),
    [("draft", REFUSED, 5), ("refine", Answer(status=500), 3), ("vote", REFUSED, 1)],
)
def test_the_same_study_asks_only_for_what_an_outage_left_out(
    run, study, provider, store, step, answer, asked_again
):
    provider.script = down(step, answer)
    stopped = run(study())
    assert (stopped.status, stopped.exit_code) == ("interrupted", 1)
    assert [(row["status"], row["score.form"]) for row in rows(stopped)] == [
        ("completed", 1),
        ("interrupted", None),
    ]
    assert [each.verdict for each in stopped.findings.comparisons] == ["outage"]
    assert stopped.findings.arm("shaky").per_plan == {}

    provider.script, before = answering(), len(provider.requests)
    resumed = run(study())
    assert (resumed.id, len(provider.requests) - before) == (stopped.id, asked_again)
    assert_as_if_unbroken(resumed, provider, store)


def test_a_timeout_is_an_outage_and_a_longer_one_resumes(run, study, provider, store):
    provider.script = down("vote", Answer(delay=600))
    hasty = study()
    hasty["arms"]["shaky"]["llm_configs"][1]["timeout_s"] = 0.5
    stopped = run(hasty)
    assert [fault.source for fault in stopped.findings.faults] == ["openai/m3"]

    provider.script = answering()
    resumed = run(study())
    assert resumed.id == stopped.id
    assert_as_if_unbroken(resumed, provider, store)


def test_a_stragglers_outage_stops_the_round_that_it_joins(run, provider):
    provider.script = down("draft", Answer(status=401, delay=0.5))
    base = {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)], "straggler_grace": 0}
    design = {"name": "s", "cases": [{"task": "Plan a move."}], "base": base}
    assert run(design).findings.arms[0].outages == 1
    assert "vote" not in map(step_of, provider.requests)

    provider.script = answering()
    assert run(design).exit_code == 0


def test_an_invalid_answer_beside_an_outage_gets_no_second_chance(run, study, provider):
    provider.script = answering(lambda seen: REFUSED if seen.model == "m3" else "No plan.")
    assert [row["status"] for row in rows(run(study()))] == ["failed", "interrupted"]

    provider.script, before = lambda seen: "No plan.", len(provider.requests)
    failed = run(study())
    assert [seen.model for seen in provider.requests[before:]] == ["m3"]
    assert [failed.findings.main_score(arm).mean for arm in failed.findings.arms] == [0, 0]


def test_a_shared_draft_brings_no_outage_into_another_arm(run, study, provider, store):
    panel = {"llm_configs": [provider.llm("m1"), provider.llm("m3")]}
    design = study(arms={"a": panel, "b": panel | {"ballot_order": "fixed"}}, share_first_drafts=True)
    provider.script = down("draft", Answer(status=500))
    assert [arm.outages for arm in run(design).findings.arms] == [1, 1]

    provider.script, before = answering(), len(provider.requests)
    resumed = run(design)
    assert [step_of(seen) for seen in provider.requests[before:]].count("draft") == 1
    assert_as_if_unbroken(resumed, provider, store)


@pytest.mark.parametrize(("step", "asked_again"), [("draft", 5), ("refine", 3), ("vote", 1)])
def test_a_study_that_an_earlier_version_finished_through_an_outage_is_mended(
    run, study, provider, store, monkeypatch, step, asked_again
):
    provider.script = down(step)
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr(Session, "stop_if_unanswered", lambda *_: None)
        thinned = run(study())
    with store.writing() as db:
        db.execute(update(StudyRow).values(design_id="as another version hashed it"))
    assert (thinned.status, thinned.findings.comparisons[0].verdict) == ("completed", "outage")
    run_id = rows(thinned)[1]["run_id"]
    plan, before = load_run(store, run_id).plan, len(provider.requests)

    assert (run(study()).exit_code, len(provider.requests) - before) == (1, 1)
    assert load_run(store, run_id).plan == plan

    provider.script = answering()
    mended = run(study())
    assert (mended.id, len(provider.requests) - before - 1) == (thinned.id, asked_again)
    assert_as_if_unbroken(mended, provider, store)
    record = load_run(store, run_id)
    assert (len(record.proposals), len(record.scores), record.plan.valid_votes) == (4, 4, 2)


def test_a_dead_judge_stops_the_study_and_only_it_is_asked_again(run, study, provider):
    judge = {"type": "judge", "name": "marks", "llm_config": provider.llm("m9")}
    arms = {"a": {"llm_configs": [provider.llm()], **ONE_CALL}}
    design = study(5, arms=arms, evaluators=[judge], max_concurrent_runs=1)
    provider.script = lambda seen: REFUSED if seen.model == "m9" else None
    stopped = run(design)
    assert (stopped.exit_code, len(rows(stopped))) == (1, 3)
    assert study_text.warnings(stopped.findings)[0].startswith(
        "The judge “marks” (openai/m9) gave no answer in 3 runs (3 in “a”): HTTP 401"
    )

    provider.script = lambda seen: assessors.answer(seen, [5]) if seen.model == "m9" else None
    resumed = run(design)
    assert (resumed.id, resumed.exit_code, resumed.findings.faults) == (stopped.id, 0, [])
    assert sum(seen.model == "m1" for seen in provider.requests) == 5


@pytest.mark.parametrize(("cases", "checker", "paid_first"), [(5, None, 3), (2, None, 2), (5, "mine", 3)])
def test_a_broken_evaluator_stops_the_study_and_its_plans_are_scored_once_it_is_fixed(
    run, study, provider, tmp_path, cases, checker, paid_first
):
    code = tmp_path / "grader.py"
    code.write_text("def grade(case, plan):\n    return case['answer']\n")
    mine = {"type": "python", "name": "mine", "function": f"{code}:grade"}
    arms = {"a": {"llm_configs": [provider.llm()], "checker": checker, **ONE_CALL}}
    design = study(cases, arms=arms, evaluators=[mine], max_concurrent_runs=1)
    stopped = run(design)
    assert (stopped.status, stopped.exit_code, len(provider.requests)) == ("interrupted", 1, paid_first)
    for said in (stopped.error, study_text.warnings(stopped.findings)[0], json.dumps(rows(stopped)[0])):
        assert "KeyError: 'answer'" in said

    code.write_text("def grade(case, plan):\n    return 1\n")
    resumed = run(design | {"evaluators": [mine | {"timeout_s": 99}]})
    assert (resumed.id, resumed.exit_code, len(provider.requests)) == (stopped.id, 0, cases)
    assert resumed.findings.main_score(resumed.findings.arms[0]).cases == cases


def test_an_evaluator_that_fails_on_one_case_is_named_and_stops_nothing(run, study, provider, tmp_path):
    code = tmp_path / "grader.py"
    code.write_text("def grade(case, plan):\n    return 1 / ('move 1' not in case['task'])\n")
    mine = {"type": "python", "name": "mine", "function": f"{code}:grade"}
    arms = {name: {"llm_configs": [provider.llm(name)], **ONE_CALL} for name in "abc"}
    outcome = run(study(2, arms=arms, evaluators=[mine], max_concurrent_runs=1))

    assert (outcome.status, outcome.exit_code) == ("completed", 0)
    assert "ZeroDivisionError" in study_text.warnings(outcome.findings)[0]


def test_faults_are_found_in_postgresql(run, study, provider, postgres_url, monkeypatch):
    monkeypatch.setenv("SLOW_THINKER_DATABASE_URL", postgres_url)
    broken = {"type": "command", "name": "broken", "command": ["false"]}
    provider.script = down("vote")
    stopped = run(study(evaluators=[broken]))
    store = open_store()

    assert list_studies(store)[0].faults == stopped.findings.faults
    assert [fault.kind for fault in stopped.findings.faults] == ["outage", "unscored"]
    assert sorted(len(each.evaluator_errors) for each in list_runs(store)) == [0, 1]
    provider.script = answering()
    assert "“broken” has scored no run" in run(study(evaluators=[broken])).error
    assert load_study(store, stopped.id).status == "interrupted"
    store.engine.dispose()


def test_stored_scores_keep_their_evaluators_id_whatever_its_deadline():
    function = {"type": "python", "name": "p", "function": "a:b"}
    judge = {"type": "judge", "name": "j", "llm_config": {"model": "openai/m", "timeout_s": 300}}
    slow_judge = judge | {"llm_config": {"model": "openai/m", "timeout_s": 1200}}
    assert evaluator_id(PythonEvaluator(**function, timeout_s=5)) == "4ac0105bd3ddccc5946a11ea0f1902d3"
    assert evaluator_id(JudgeEvaluator(**slow_judge)) == id_with_deadline(JudgeEvaluator(**judge))
