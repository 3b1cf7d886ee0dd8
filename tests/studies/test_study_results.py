"""Trends, comparisons of two studies, and the rows for each proposal."""

import csv
import json
import random
from statistics import fmean

import pytest
from typer.testing import CliRunner

from slow_thinker.cli.commands.study import app
from slow_thinker.flows.study import study as study_flow
from slow_thinker.home import library_path, run_report_path, study_report_path
from slow_thinker.models.case import Prompt
from slow_thinker.models.errors import BudgetReached, InputError, SlowThinkerError
from slow_thinker.reports.study.change_text import caveats, fall_reason, headline
from slow_thinker.reports.study.proposal_rows import proposal_rows
from slow_thinker.service.deletion import delete_everywhere
from slow_thinker.service.studies import compare_studies
from slow_thinker.store.deletion_scope import plan_deletion
from slow_thinker.store.records import list_runs
from slow_thinker.store.studies import list_studies
from slow_thinker.studies.statistics.changes import compare_scores, study_scores
from tests.support.firings import nightly, scoring
from tests.support.standin import Answer
from tests.support.studies import GRADER, ONE_CALL, MadeUpStudy, varied_study


def scores(arms, tasks=None, evaluator=GRADER):
    """`arms` gives each arm's score in each case."""
    count = len(next(iter(arms.values())))
    study = MadeUpStudy(dict.fromkeys(arms, ONE_CALL), count, evaluators=[evaluator])
    cases = study.record.design.cases
    for place, task in enumerate(tasks or range(count)):
        cases[place] = cases[place].model_copy(update={"prompt": Prompt(task=f"Task {task}")})
    for arm, values in arms.items():
        for case, value in zip(study.cases, values, strict=True):
            study.add(arm, case, value)
    return study_scores(study.record, study.findings(), {})


@pytest.mark.parametrize(
    ("before", "after", "fell", "words"),
    [
        ([0.9] * 8, [0.8] * 8, True, "fell from 0.90 to 0.80 over 8 cases"),
        ([0.8] * 8, [0.9] * 8, False, "rose from 0.80 to 0.90"),
        ([1, 1, 1], [0, 0, 0.5], True, "fell in every case"),
        ([0.9] * 3, [0.8] * 3, False, "may be chance"),
        ([1, 0, 1, 1, 0, 1], [0, 1, 1, 0, 0, 1], False, "may be chance"),
        ([1, 1], [None, None], False, "can't be compared"),
    ],
)
def test_what_counts_as_a_fall(before, after, fell, words):
    comparison = compare_scores(scores({"a": before}), scores({"a": after}))
    assert words in headline(comparison.changes[0])
    assert bool(fall_reason(comparison)) == fell


def test_cases_are_paired_by_content_and_arms_by_name():
    values = random.Random(1).sample([step / 10 for step in range(10)], 5)
    first = scores({"a": values, "gone": values}, tasks=[0, 1, 2, 3, 4])
    second = scores({"new": [1] * 5, "a": [1, *values[:0:-1]]}, tasks=[9, 4, 3, 2, 1])
    comparison = compare_scores(first, second)
    [change] = comparison.changes
    assert (change.arm, change.ties, change.difference.mean) == ("a", 4, 0)
    assert change.first == pytest.approx(fmean(values[1:]))
    assert (comparison.only_in_first, comparison.only_in_second) == (1, 1)
    assert "“gone”, “new”" in caveats(comparison)[-1]


def test_scores_by_another_evaluator_are_not_paired():
    other = {"type": "checks", "name": "puzzle", "min_steps": 2}
    assert not compare_scores(scores({"a": [1]}), scores({"a": [0]}, evaluator=other)).changes


def test_more_arms_need_more_evidence():
    before, after = [0.9] * 6, [0.8] * 6
    assert fall_reason(compare_scores(scores({"a": before}), scores({"a": after})))
    assert not fall_reason(
        compare_scores(scores({"a": before, "b": before}), scores({"a": after, "b": before}))
    )


def test_the_proposals_rows_give_the_reports_score_by_round():
    study = varied_study(cases=5, repeats=1)
    rows = [row for row in proposal_rows(study.runs) if row["arm"] == "two-rounds"]
    by_round = [fmean(row["score.puzzle"] for row in rows if row["round"] == each) for each in range(3)]
    assert by_round == pytest.approx([each.mean for each in study.findings().arm("two-rounds").by_round])
    assert [sum(row[key] or 0 for row in rows) for key in ("delivered", "finalist", "votes")] == [4, 12, 12]


def test_two_studies_of_one_name(prefect, provider, store, tmp_path):
    study = nightly(provider, cases=2, generate_report=True)
    provider.script = scoring(lambda seen: True)
    first = study_flow(study)
    provider.script = scoring(lambda seen: False)
    second = study_flow(study)  # No schedule started it, so the fall doesn't fail it.

    page = study_report_path(second).read_text("utf-8")
    assert f"The score fell since study {first[:8]}" in page and f'href="{first}.html"' in page
    assert "mentions “quokka”" in page and "1 proposer, no refinement, no vote." in page
    assert f'href="{second}.csv"' in page
    library = library_path().read_text("utf-8")
    assert library.index("<b>0.00</b>") < library.index("<b>1.00</b>")
    run_page = run_report_path(list_runs(store, study_id=first)[0].id).read_text("utf-8")
    line = run_page.partition('<p class="note study-line">')[2].partition("</p>")[0]
    assert all(words in line for words in ("nightly", "base", "1.00"))

    def studies(*arguments):
        return CliRunner().invoke(app, ["studies", *map(str, arguments)], catch_exceptions=False).stdout

    assert "from 1.00 to 0.00 over 2 cases" in " ".join(studies(first[:8], "nightly").split())
    assert json.loads(studies(second, first, "--json"))["changes"][0]["difference"]["mean"] == 1
    with pytest.raises(InputError, match="Both are study"):
        compare_studies("nightly", "last")
    studies(first, "--export", tmp_path)
    with (tmp_path / "proposals" / f"study-{first[:8]}.csv").open() as file:
        assert [(row["round"], row["score.coverage"]) for row in csv.DictReader(file)] == [("0", "1.0")] * 2

    delete_everywhere(store, plan_deletion(store, [first]), lambda text: None)
    assert first[:8] not in study_report_path(second).read_text("utf-8")


def test_a_deployed_study_fails_with_the_dead_models_name(prefect, provider):
    provider.script = lambda seen: Answer(status=401)
    with pytest.raises(SlowThinkerError, match=r"^openai/m1 gave no answer in 1 run"):
        study_flow(nightly(provider, cases=1))


def test_a_budget_stop_gives_one_figure_everywhere(prefect, provider, store):
    provider.script = scoring(lambda seen: True)
    study = nightly(provider, cases=8, generate_report=True) | {"budget_usd": 0.1, "max_concurrent_runs": 2}
    with pytest.raises(BudgetReached) as stop:
        study_flow(study)
    spent = f"${sum(run.usage.known_cost_usd for run in list_runs(store)):.4f}"
    assert f"Spent: {spent}." in str(stop.value) and spent != "$0.0000"
    page = study_report_path(list_studies(store)[0].id).read_text("utf-8")
    assert f"A budget stopped the study, with {spent} of $0.1000 spent" in page
    assert "stopped by a budget" in library_path().read_text("utf-8").partition('id="runs"')[0]
