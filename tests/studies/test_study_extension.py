"""Studies on a table of cases, piloted and extended, through the real flow."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks.calibration import WORLDS, repeated_looks
from slow_thinker import api
from slow_thinker.models.errors import InputError
from slow_thinker.service.estimates import estimate_arms
from slow_thinker.service.studies import left_to_do, study_locally
from slow_thinker.studies.design import deployed_study_request, study_request
from slow_thinker.studies.listener import StudyListener
from slow_thinker.studies.statistics.comparisons import compare
from slow_thinker.studies.statistics.findings import study_findings
from slow_thinker.studies.statistics.looks import Look
from tests.support.assessors import discerning
from tests.support.standin import Answer
from tests.support.studies import ONE_CALL, MadeUpStudy

FORM = {"type": "checks", "name": "form", "min_steps": 1}
WARM = {"llm_configs.0.temperature": 0.9}


@pytest.fixture
def study(provider, tmp_path):
    def make(numbers=(1, 2), reference="GOLD", **fields):
        rows = [f"Plan move {n}.,{reference}-{n},TAG-{n % 2}\n" for n in numbers]
        (tmp_path / "data.csv").write_text("task,reference,kind\n" + "".join(rows))
        base = {"llm_configs": [provider.llm("m1")], "generate_report": False, **ONE_CALL}
        return {"name": "s", "cases": str(tmp_path / "data.csv"), "base": base, "evaluators": [FORM]} | fields

    return make


@pytest.fixture
def run(prefect, provider):
    """The outcome, and the calls that it took."""

    def calls(study, **how):
        before = len(provider.requests)
        outcome = study_locally(study_request(study, **how), StudyListener())
        return outcome, len(provider.requests) - before

    return calls


def test_only_evaluators_and_judges_get_the_reference(run, study, provider):
    provider.script = discerning
    echo = "import json,sys; print(json.dumps({'score': 0.5, 'findings': ['Saw ' + json.dumps(json.load(sys.stdin)['case'])]}))"  # noqa: E501
    scripts = [
        {"type": "command", "name": n, "command": [sys.executable, "-c", echo]} for n in ("check", "mark")
    ]
    judges = [
        {"type": kind, "name": kind, "llm_config": provider.llm("critic")} for kind in ("judge", "pairwise")
    ]
    panel = {"llm_configs": [provider.llm("m2"), provider.llm("m3")], "num_proposers": 2, "num_voters": 1}
    arms = {"one": {}, "panel": panel | {"refinement_rounds": 1, "checker": "check"}}
    file = study([1], arms=arms, evaluators=scripts + judges)
    assert "“check” gets no reference" in study_request(file).notes[-1]
    outcome, _ = run(file)

    assert outcome.exit_code == 0
    told = {(seen.schema_name, "GOLD-1" in seen.text) for seen in provider.requests}
    assert told == {("proposal", False), ("vote", False), ("judge", True), ("pairwise", True)}
    assert any("Saw {" in seen.text for seen in provider.requests)
    assert not any("TAG-" in seen.text for seen in provider.requests)
    row = api.study_rows()[1]
    scores = api.load_run(row["run_id"]).scores
    assert {s.evaluator for s in scores if "GOLD-1" in str(s.findings)} == {"mark"}
    assert (
        row["metadata.kind"]
        == json.loads(Path(outcome.jsonl).read_text().splitlines()[1])["metadata.kind"]
        == "TAG-1"
    )


def test_a_pilot_grows_by_cases_arms_and_repeats_and_pays_once(run, study):
    pilot, calls = run(study(arms={"a": {}}), limit=1)
    assert (calls, pilot.findings.level) == (1, 0.01)

    file = study([3, 1, 2], arms={"a": {}, "b": WARM}, split_by="Kind")  # The new row renumbers the others.
    assert "already has 1 of these 6 runs" in study_request(file).notes[-1]
    fresh = deployed_study_request("11111111-1111-1111-1111-111111111111", file)
    assert fresh.id != pilot.id and "--extend" not in str(fresh.notes)
    request, _ = left_to_do(study_request(file, extend=True))
    assert {arm: each.most_calls for arm, each in estimate_arms(request).items()} == {"a": 2, "b": 3}
    grown, calls = run(file, extend=True)
    assert (grown.id, grown.exit_code, calls, grown.progress.completed) == (pilot.id, 0, 5, 6)
    assert [(group.value, group.cases) for group in grown.findings.split.groups] == [
        ("TAG-0", 1),
        ("TAG-1", 2),
    ]
    page = Path(grown.report).read_text()
    assert "extended 1 time" in page and "tested at 4%" in page and "TAG-0" in page

    same, calls = run(file, extend=True)
    assert (calls, same.findings.extensions) == (0, 1)
    more, calls = run(file, extend=True, limit=1, overrides=["repeats=2"])
    assert (calls, more.status, more.progress.runs, more.findings.extensions) == (2, "completed", 8, 2)
    assert api.study_report(baseline="b").findings.planned_baseline == "a"
    with pytest.raises(InputError, match="one of the arms: a, b"):
        api.study_report(baseline="c")


def test_a_changed_arm_is_a_new_arm_and_the_old_one_costs_no_more(run, study, provider):
    provider.script = discerning
    evaluators = [FORM, {"type": "pairwise", "name": "duel", "llm_config": provider.llm("critic")}]
    run(study([1], arms={"a": {}, "b": {"llm_configs": [provider.llm("m2")]}}, evaluators=evaluators))
    file = study([1, 2], arms={"a": {}, "b": {"llm_configs": [provider.llm("m3")]}}, evaluators=evaluators)
    assert left_to_do(study_request(file, extend=True))[1] == {"duel": 2}
    outcome, calls = run(file, extend=True)

    assert (outcome.status, calls) == ("completed", 3 + 2 * 2)
    assert [(row["case"], row["arm"]) for row in api.study_rows()] == [
        *(("data-1", arm) for arm in ("a", "b", "b (2)")),
        *(("data-2", arm) for arm in ("a", "b (2)")),
    ]
    assert [(each.difference.cases, each.gaps) for each in outcome.findings.comparisons] == [(1, 0), (2, 0)]
    assert [each.unjudged for each in outcome.findings.pairwise] == [0, 0]
    assert run(file, extend=True)[1] == 0


def test_an_arm_that_never_worked_is_left_behind_and_a_stopped_extension_resumes(run, study, provider):
    provider.script = lambda seen: Answer(status=404) if seen.model != "m1" else None
    broken, _ = run(study([1], arms={"a": {}, "b": {"llm_configs": [provider.llm("typo")]}}))
    file = study([1], arms={"a": {}, "b": {"llm_configs": [provider.llm("m2")]}})
    assert (broken.status, run(file, extend=True)[0].status) == ("interrupted", "interrupted")
    provider.script = lambda seen: None
    outcome, calls = run(file)
    assert (outcome.id, outcome.exit_code, calls, outcome.findings.extensions) == (broken.id, 0, 1, 1)
    assert outcome.findings.spent.calls == len(provider.requests)


def test_a_new_evaluator_scores_the_stored_plans_and_an_edited_case_is_refused(run, study):
    with pytest.raises(InputError, match="none to extend"):
        run(study([1]), extend=True)
    run(study([1]))
    evaluators = [FORM | {"min_steps": 99}, FORM | {"name": "short"}]
    outcome, calls = run(study([1], evaluators=evaluators), extend=True)
    (row,) = api.study_rows()
    assert (outcome.exit_code, calls, row["score.form"], row["score.short"]) == (0, 0, 0, 1)
    with pytest.raises(InputError, match="“data-1” has changed"):
        run(study([1], reference="OTHER"), extend=True)


def test_set_changes_the_studys_keys_and_the_base_but_not_what_an_arm_sets(study):
    overrides = ["budget_usd=5", "base.budget_usd=1", "temperature=0.2", "arms.c.llm_configs.0.top_p=0.5"]
    request = study_request(study(arms={"a": {}, "b": WARM}), overrides=overrides)
    configs = [request.design.configs[key] for key in request.design.cases[0].config_ids.values()]
    found = [(c.budget_usd, c.llm_configs[0].temperature, c.llm_configs[0].top_p) for c in configs]
    assert (request.budget_usd, found) == (5, [(1, 0.2, None), (1, 0.9, None), (1, 0.2, 0.5)])


def test_repeated_looks_hardly_add_to_the_false_alarms():
    ours, plain = repeated_looks(WORLDS["bell-shaped"], range(15, 151, 15), [0.5, 0.5], 200)
    assert ours < 0.08 < 0.12 < plain
    for pilot in (False, True):
        assert sum(Look(number, pilot).level for number in range(1000)) < 0.06


def test_a_later_look_needs_more_evidence():
    arms = {"a": {str(n): {1: 0} for n in range(7)}, "b": {str(n): {1: 1} for n in range(7)}}
    (first,), (second,) = (compare("s", arms, "a", Look(number)) for number in (0, 1))
    assert (first.verdict, second.verdict) == ("better", "too_small")
    assert second.p_value == pytest.approx(10 * first.p_value)


def test_groups_have_their_own_verdicts_and_a_late_baseline_is_corrected_for():
    made = MadeUpStudy(dict.fromkeys("abc", ONE_CALL), 18)
    for number, case in enumerate(made.cases):
        for arm in "abc":
            made.add(arm, case, float(arm == ("b" if number % 2 else "a")))
    design = made.record.design
    cases = [
        c.model_copy(update={"metadata": {"size": 10 if n % 2 else 9}}) for n, c in enumerate(design.cases)
    ]
    design = design.model_copy(update={"cases": cases, "split_by": "size"})
    made.record = made.record.model_copy(update={"design": design})

    groups = made.findings().split.groups
    assert [(g.value, g.comparisons[0].verdict, g.scores["b"].mean) for g in groups] == [
        ("9", "worse", 0),
        ("10", "better", 1),
    ]
    assert groups[1].comparisons[0].p_value == pytest.approx(2 / 2**9 * 2 * 2)
    late = study_findings(made.record, made.runs, baseline="c")
    assert ([each.arm for each in late.comparisons], late.level) == (["a", "b"], pytest.approx(0.05 / 1.5))
