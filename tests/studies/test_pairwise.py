"""A pairwise judge, through the real flow."""

import csv
import json
from pathlib import Path

import pytest

from slow_thinker.assessment.requests import evaluation_request
from slow_thinker.cli.study_view import show_outcome
from slow_thinker.models.errors import InputError
from slow_thinker.reports.study.page import study_markdown
from slow_thinker.service.estimates import estimate_arms
from slow_thinker.store.deletion import delete_runs
from slow_thinker.store.exporting import export_folder
from slow_thinker.store.importing import read_export
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.runs import import_run
from slow_thinker.studies.design import study_request
from slow_thinker.studies.publishing import publish_study
from tests.support.assessors import biased, discerning, qualities
from tests.support.browser import NARROW, chromium, overflows, visit
from tests.support.commands import slow_thinker, write_json
from tests.support.local_flows import run_study
from tests.support.standin import Answer

ONE_CALL = {"num_proposers": 1, "num_voters": 0, "refinement_rounds": 0}


@pytest.fixture
def judge(provider):
    return {"name": "duel", "type": "pairwise", "llm_config": provider.llm("critic")}


@pytest.fixture
def study(provider, judge):
    """The baseline `weak` writes plans of grade 1, and `strong` of grade 3."""
    provider.script = discerning

    def make(cases=2, **fields):
        return {
            "name": "s",
            "cases": [{"task": f"Plan move {number}."} for number in range(1, cases + 1)],
            "base": {"llm_configs": [provider.llm("m1")], **ONE_CALL},
            "arms": {"weak": {}, "strong": {"llm_configs": [provider.llm("m2")]}},
            "evaluators": [judge],
        } | fields

    return make


@pytest.fixture
def run(prefect):
    return run_study


def readings(provider):
    return [seen for seen in provider.requests if seen.schema_name == "pairwise"]


def tally(comparison):
    return comparison.wins, comparison.ties, comparison.losses, comparison.unjudged


def test_the_better_arm_wins_and_every_view_says_so_first(run, study, provider, judge, capsys):
    judge["llm_config"]["persona"] = "An auditor."
    outcome = run(study(6))

    (found,) = outcome.findings.pairwise
    assert (outcome.status, found.verdict, tally(found)) == ("completed", "better", (6, 0, 0, 0))
    assert (found.faults_per_plan, found.against_faults_per_plan) == (2, 4)
    assert (found.win_rate.mean, found.win_rate.cases) == (1, 6)
    assert sorted(map(qualities, readings(provider))) == [[1, 3]] * 6 + [[3, 1]] * 6
    for seen in readings(provider):
        assert "An auditor." in seen.text
        assert not any(clue in seen.text for clue in ("m1", "m2", "weak", "strong", "private thought"))
    assert outcome.findings.spent_on_assessment.calls == 12 and outcome.progress.spent.calls == 24
    assert outcome.findings.arm("strong").usage.calls == 6

    headline = "“strong” beat “weak”, with a win rate of 100%"
    show_outcome(outcome, as_json=False)
    said = " ".join(capsys.readouterr().out.split())
    assert said.index(headline) < said.index("Agreement") and "no evaluator" not in said
    assert "beat" in study_markdown(outcome.findings).split("## Arms")[0]
    weak, strong, *_ = csv.DictReader(Path(outcome.csv).read_text().splitlines(keepends=True))
    assert (weak["pairwise.duel.result"], strong["pairwise.duel.result"]) == ("", "win")
    ratio = float(strong["cost_usd"]) / float(weak["cost_usd"])
    assert float(strong["pairwise.duel.cost_ratio"]) == pytest.approx(ratio, abs=1e-3)
    assert "Fault 3 of grade 1." in strong["pairwise.duel.against_fault_list"]
    with chromium() as browser, visit(browser, Path(outcome.report), viewport=NARROW) as page:
        assert headline in page.inner_text(".headlines")
        page.click(".readings > summary")
        page.click(".readings details summary")
        assert "Fault 3 of grade 1." in page.inner_text("#pairwise") and not overflows(page)


def test_a_judge_that_likes_the_first_place_gives_ties_and_repeats_are_no_cases(run, study, provider):
    provider.script = biased
    (found,) = run(study(repeats=2)).findings.pairwise
    assert (found.verdict, tally(found), found.split) == ("too_small", (0, 4, 0, 0), 4)
    assert (found.win_rate.mean, found.win_rate.cases) == (0.5, 2)


def test_a_failed_run_loses_and_identical_plans_tie_with_no_call(run, study, provider, judge):
    provider.script = lambda seen: "No plan." if seen.model == "m2" else discerning(seen)
    arms = study()["arms"] | {"twin": {}}
    second = judge | {"name": "other", "against": "strong", "arms": ["twin"]}
    outcome = run(study(arms=arms, evaluators=[judge, second]))
    assert {(each.arm, each.against): tally(each) for each in outcome.findings.pairwise} == {
        ("strong", "weak"): (0, 0, 2, 0),
        ("twin", "weak"): (0, 2, 0, 0),
        ("twin", "strong"): (2, 0, 0, 0),
    }
    assert outcome.status == "completed" and not readings(provider)


@pytest.mark.parametrize(
    ("mishap", "basis"),
    [(Answer(status=401, error="Bad key."), "outage"), ({"faults": {}, "better": 1}, "invalid")],
)
def test_one_order_is_no_result_and_a_resume_pays_only_for_the_other(run, study, provider, mishap, basis):
    provider.script = lambda seen: mishap if qualities(seen) == [1, 3] else discerning(seen)
    first = run(study())
    (found,) = first.findings.pairwise
    assert (first.status, first.exit_code, tally(found)) == ("interrupted", 1, (0, 0, 0, 2))
    assert {pair.basis for pair in found.pairs} == {basis} and "critic" in first.findings.faults[0].source

    provider.script, before = discerning, len(provider.requests)
    second = run(study())
    assert (second.id, second.status, tally(second.findings.pairwise[0])) == (
        first.id,
        "completed",
        (2, 0, 0, 0),
    )
    assert list(map(qualities, provider.requests[before:])) == [[1, 3]] * 2


def test_a_dead_judge_stops_the_study_and_another_can_take_over(run, study, provider, judge):
    provider.script = lambda seen: Answer(status=401) if seen.model == "critic" else discerning(seen)
    first = run(study(5, max_concurrent_runs=1))
    assert (first.status, first.progress.completed) == ("interrupted", 6)
    assert first.findings.pairwise[0].verdict == "outage"

    second = run(study(5, evaluators=[judge | {"llm_config": provider.llm("other")}]))
    assert (second.id, tally(second.findings.pairwise[0])) == (first.id, (5, 0, 0, 0))
    assert sum(seen.schema_name == "proposal" for seen in provider.requests) == 10


@pytest.mark.parametrize("scope", ["study", "run"])
def test_budgets_hold_for_the_judge(run, study, provider, judge, scope):
    judge["llm_config"] |= {"price": {"input_per_mtok": 1e6, "output_per_mtok": 0}}

    def within(dollars):
        made = study(1)
        (made if scope == "study" else made["base"])["budget_usd"] = dollars
        return made

    first = run(within(1))
    assert (first.status, first.exit_code, readings(provider)) == ("interrupted", 4, [])
    second = run(within(1e5))
    assert (second.id, tally(second.findings.pairwise[0])) == (first.id, (1, 0, 0, 0))


def test_readings_of_a_replaced_baseline_do_not_count(run, study, provider, store):
    def down_for_the_second_case(seen):
        return Answer(status=401) if seen.model == "critic" and "move 2" in seen.text else discerning(seen)

    provider.script = down_for_the_second_case
    first = run(study())
    assert tally(first.findings.pairwise[0]) == (1, 0, 0, 1)
    delete_runs(store, [first.findings.pairwise[0].pairs[0].against_run_id])
    assert tally(publish_study(store, first.id, pytest.fail).findings.pairwise[0]) == (0, 0, 0, 2)

    def better_baseline(seen):
        return json.loads(json.dumps(discerning(seen)).replace("work of grade 1", "work of grade 5"))

    provider.script = better_baseline
    assert [pair.result for pair in run(study()).findings.pairwise[0].pairs] == ["loss", "win"]


def test_evaluate_adds_it_to_a_finished_study_and_pays_once(run, study, provider, judge, store, tmp_path):
    done = run(study(evaluators=[]))
    base = write_json(tmp_path / "judge.json", {"evaluators": [judge]})

    added = slow_thinker("evaluate", "--study", done.id, "--base", base)
    assert added.returncode == 0 and "too small to tell" in added.stdout, added.stderr
    again = json.loads(slow_thinker("evaluate", "--study", done.id, "--base", base, "--json").stdout)
    assert [pair["result"] for each in again for pair in each["pairwise"]] == ["win", "win"]
    assert len(readings(provider)) == 4 and "Head to head" in Path(done.report).read_text()

    provider.script = biased
    assert slow_thinker("evaluate", "--study", done.id, "--base", base, "--replace").returncode == 0
    assert tally(publish_study(store, done.id, pytest.fail).findings.pairwise[0]) == (0, 2, 0, 0)
    with pytest.raises(InputError, match="Give --study ID"):
        evaluation_request([list_runs(store)[0].id], base)
    other = {"evaluators": [judge | {"against": "strong"}]}
    with pytest.raises(InputError, match="with other settings"):
        evaluation_request([each.id for each in list_runs(store)], other)


def test_a_judged_run_can_be_exported_and_imported(run, study, store, tmp_path):
    done = run(study(1))
    judged = load_run(store, done.findings.pairwise[0].pairs[0].run_id)
    folder = export_folder(judged, tmp_path)
    delete_runs(store, [judged.id])
    import_run(store, read_export(folder))
    assert tally(publish_study(store, done.id, pytest.fail).findings.pairwise[0]) == (1, 0, 0, 0)


def test_a_dry_run_counts_and_checks_the_judge(study, judge, provider, tmp_path):
    estimate = json.loads(
        slow_thinker("study", write_json(tmp_path / "s.json", study()), "--dry-run", "--json").stdout
    )
    assert (estimate["most_calls"], estimate["models"][-1]) == (8, "openai/critic")
    judge["llm_config"]["price"] = None
    with pytest.raises(InputError, match="critic"):
        estimate_arms(study_request(study(budget_usd=1)))
    assert not provider.requests


def test_it_is_refused_outside_a_study(collaborate, judge, provider):
    with pytest.raises(InputError, match="compares the arms of a study"):
        collaborate(evaluators=[judge])
    assert not provider.requests


@pytest.mark.parametrize(
    ("settings", "fields", "message"),
    [
        ({"against": "nobody"}, {}, "against: should be among the study's arms: weak, strong"),
        ({"arms": ["nobody"]}, {}, "arms: should be among"),
        ({"arms": ["weak"]}, {}, "against itself"),
        ({}, {"arms": {}}, "only one"),
        ({}, {"arms": {"a": {}, "b": {"checker": "duel"}}}, "not of a judge"),
    ],
)
def test_mistakes_are_named(study, judge, settings, fields, message):
    with pytest.raises(InputError, match=message):
        study_request(study(evaluators=[judge | settings], **fields))
