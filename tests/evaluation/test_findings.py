import pytest

from slow_thinker.models.call import Call
from slow_thinker.models.proposal import Round
from slow_thinker.reports.study import text as study_text
from slow_thinker.reports.study.rows import run_rows
from slow_thinker.studies.statistics.run_figures import critical_path_s
from tests.support.records import NO_ANSWER, PANEL, make_run, with_analysis
from tests.support.studies import GRADER, ONE_CALL, VOTE_ONLY, MadeUpStudy

TWO_ARMS = {"base": ONE_CALL, "arm": ONE_CALL}


def paired(base, arm, **options):
    """A study with these scores by case. "failed" fails the run, "missing" leaves it out, None is unscored."""
    study = MadeUpStudy(TWO_ARMS, len(base), **options)
    for name, scores in (("base", base), ("arm", arm)):
        for case, score in zip(study.cases, scores, strict=True):
            if score == "failed":
                study.fail(name, case)
            elif score != "missing":
                study.add(name, case, score)
                study.change_calls(cost_usd=0.01, duration_s=2)
    return study


@pytest.mark.parametrize(
    ("base", "arm", "verdict", "words"),
    [
        (
            [0.2] * 12,
            [0.8] * 12,
            "better",
            "“arm” scored 0.60 higher than “base” over 12 cases, for about the",
        ),
        ([0.8] * 12, [0.2] * 12, "worse", "0.60 lower"),
        ([0.5] * 8, [0.6] * 8, "better", "leave the size of the gap open"),
        ([0.2] * 5, [0.8] * 5, "too_small", "about 6 cases would be needed"),
        ([0.2], [0.8], "too_small", "too small to tell"),
        ([1] * 10, [1] * 10, "too_small", "too small to tell"),
        ([0.5] * 40, [0.49, 0.51] * 20, "same", "the same as “base”, to within 0.05"),
        ([0.5, None], [None, 0.5], "no_data", "no case has a score in both"),
        ([0.5] * 12, [0.9] * 8 + [None] * 4, "gaps", "4 missing scores could change the answer"),
        ([0.5] * 12, [0.9] * 8 + ["missing"] * 4, "gaps", "4 missing scores"),
        ([0.5] * 8 + [None] * 4, [0.6] * 12, "gaps", "4 missing scores"),
        ([0.1] * 12, [0.9] * 11 + [None], "better", "over 11 cases"),
        ([0.5] * 8 + ["missing"] * 4, [0.9] * 8 + ["missing"] * 4, "better", "over 8 cases"),
        ([0.5] * 12, [0.9] * 8 + ["failed"] * 4, "too_small", "it scored 0.10 higher over 12 cases"),
    ],
)
def test_verdicts(base, arm, verdict, words):
    findings = paired(base, arm).findings()
    assert findings.comparisons[0].verdict == verdict
    assert words in study_text.headlines(findings)[0]


def test_an_arm_is_neither_cheaper_nor_on_the_frontier_by_failing_or_going_unscored():
    failing = paired([0.6] * 4, [0.9, 0.9, "failed", "failed"]).findings().arm("arm")
    assert failing.scores["puzzle"].estimate.mean == pytest.approx(0.45)
    assert failing.per_plan["cost"].mean == pytest.approx(0.01)
    assert failing.endings == {"completed": 2, "fallback": 0, "failed": 2, "unfinished": 0, "missing": 0}
    base, unscored = paired([0.6] * 4, [0.9, 0.9, None, None]).findings().arms
    assert (unscored.scores["puzzle"].estimate.mean, unscored.scores["puzzle"].unscored) == (0.9, 2)
    assert "cost" in base.frontier and "cost" not in unscored.frontier + failing.frontier


def test_an_interrupted_run_is_unknown_and_not_zero():
    study = paired([0.5, 0.5], [0.7, 0.7])
    study.change_last(status="interrupted", plan=None)
    arm = study.findings().arm("arm")
    assert (arm.endings["unfinished"], arm.scores["puzzle"].estimate.mean) == (1, 0.7)


def test_repeats_are_averaged_within_a_case():
    study = MadeUpStudy(TWO_ARMS, cases=2, repeats=20)
    for repeat in range(1, 21):
        for case in study.cases:
            study.add("base", case, 0.2, repeat)
            study.add("arm", case, 0.7 + 0.2 * (repeat % 2), repeat)
    comparison = study.findings().comparisons[0]
    assert (comparison.verdict, comparison.difference.cases) == ("too_small", 2)
    assert comparison.difference.mean == pytest.approx(0.6)


def test_an_unknown_cost_is_a_lower_bound_and_off_the_frontier():
    study = paired([0.5, 0.5], [0.9, 0.9])
    study.change_calls(cost_usd=None)
    findings = study.findings()
    assert study_text.per_plan(findings.arm("arm"), "cost") == "at least $0.0050"
    assert [arm.name for arm in findings.arms if "cost" in arm.frontier] == ["base"]
    assert "cost" not in study_text.headlines(findings)[0]
    assert "The cost of 1 call is unknown" in study_text.warnings(findings)[-1]


def test_an_arm_pays_in_full_for_shared_drafts_and_the_study_pays_once():
    study = paired([0.5], [0.5])
    study.change_calls(shared_from="the other arm's call")
    extra = [call.model_copy(update={"cost_usd": 1}) for call in with_analysis(make_run()).assessment_calls]
    study.change_last(assessment_calls=extra)
    findings = study.findings()
    assert [arm.usage.known_cost_usd for arm in findings.arms] == [0.01, 0.01]
    assert (findings.spent.known_cost_usd, findings.spent.calls, findings.shared_calls) == (3.01, 4, 1)


def test_each_evaluator_is_compared_and_only_under_the_baselines_settings():
    checks = {"type": "checks", "name": "checks", "min_steps": 5}
    arms = {"base": ONE_CALL, "arm": ONE_CALL | {"evaluators": [checks | {"min_steps": 1}, GRADER]}}
    study = MadeUpStudy(arms, cases=1, evaluators=[GRADER, checks])
    for arm in arms:
        study.add(arm, "case-01", 1)
    findings = study.findings()
    assert [(each.evaluator, each.verdict) for each in findings.comparisons] == [
        ("puzzle", "too_small"),
        ("checks", "no_data"),
    ]


def test_an_evaluator_added_after_the_study_ran_is_compared_too():
    study = MadeUpStudy(TWO_ARMS, cases=2, evaluators=())
    study.fail("arm", "case-01")
    for arm, case in [("base", "case-01"), ("base", "case-02"), ("arm", "case-02")]:
        study.add(arm, case, 0.5, evaluators=[GRADER])
    findings = study.findings()
    assert findings.evaluators == ["puzzle"]
    assert findings.comparisons[0].difference.mean == -0.25


def test_rounds_choosing_and_credit():
    study = MadeUpStudy({"arm": {}}, cases=2)
    study.add(
        "arm", "case-01", lambda proposal: 0.1 * proposal.slot + 0.4 * proposal.round, choices=(2, 2, 1)
    )
    study.add("arm", "case-02", lambda proposal: 0.1 * proposal.slot, choices=(3, 3, 3), **VOTE_ONLY)
    arm = study.findings().arm("arm")
    assert [figure for each in arm.by_round for figure in (each.mean, each.best)] == pytest.approx(
        [0.2, 0.3, 0.4, 0.5]
    )
    chosen = arm.choosing
    assert (chosen.average, chosen.winner, chosen.best, chosen.best_chosen) == pytest.approx(
        (0.4, 0.45, 0.5, 1)
    )
    assert arm.agreement.mean == pytest.approx(5 / 6)
    credits = {credit.model: credit for credit in arm.credits}
    assert [credits[llm["model"]].wins for llm in PANEL] == [0, 1, 1]
    assert sum(credit.adopted_steps for credit in arm.credits) == pytest.approx(6)
    assert credits["gemini/model-three"].adopted_steps >= 3


@pytest.mark.parametrize(
    ("choices", "settings", "found"),
    [
        ((1, 2, 3), {}, [True, True]),  # Each voter is shown its own plan first.
        ((2, 2, 2), {}, [False, False]),
        ((1, 2, 3), {"llm_configs": PANEL[:1] * 3}, [True, None]),
        ((1, 2, 3), {"ballot_order": "fixed"}, [None, None]),
        ((1, 2, 3), {"seed": 5}, [None, None]),
    ],
)
def test_bias_is_measured_only_where_it_can_be(choices, settings, found):
    study = MadeUpStudy({"arm": VOTE_ONLY | settings}, cases=12)
    for case in study.cases:
        study.add("arm", case, choices=choices)
    findings = study.findings()
    assert [
        rows[0].found if rows else None for rows in (findings.position_bias, findings.self_preference)
    ] == found
    assert findings.unshuffled_votes == (36 if found[0] is None else 0)


def timed(proposing, voting=(), late=()):
    """Calls are (round or wave, slot, seconds)."""
    known = {"attempt": 1, "model": "m", "provider": "p"}
    calls = [Call(stage="propose", round=n, slot=slot, duration_s=s, **known) for n, slot, s in proposing]
    calls += [Call(stage="vote", round=1, part=n, slot=slot, duration_s=s, **known) for n, slot, s in voting]
    rounds = [Round(number=0, proposal_ids=[], late_slots=late), Round(number=1, proposal_ids=[])]
    return critical_path_s(make_run().model_copy(update={"calls": calls, "rounds": rounds}))


def test_time_is_the_critical_path():
    assert timed([(0, 1, 3), (0, 2, 2), (0, 2, 2), (1, 1, 5), (1, 2, 1)]) == 9
    assert timed([(0, 1, 1)], voting=[(0, 1, 2), (0, 2, 3), (1, 3, 4)]) == 8
    assert timed([(0, 1, 3), (0, 2, 6), (1, 1, 5)], late=[2]) == 8
    assert timed([(0, 1, 3), (0, 2, 20), (1, 1, 5)], late=[2]) == 20


@pytest.mark.parametrize("choices", [(1, 2, 3), (None, None, None)])
def test_a_tie_break_or_a_fallback_is_nobodys_choice_and_no_models_win(choices):
    study = MadeUpStudy({"arm": VOTE_ONLY}, cases=8)
    for case in study.cases:
        study.add("arm", case, lambda proposal: 1 / proposal.slot, choices=choices)
    arm = study.findings().arm("arm")
    assert (arm.choosing, arm.credits) == (None, [])
    assert {row["winning_model"] for row in run_rows(study.runs)} == {None}


def test_the_authors_of_identical_plans_share_a_win():
    study = MadeUpStudy({"arm": VOTE_ONLY}, cases=1)
    study.add("arm", "case-01", choices=(1, 1, 1))
    first, twin, other = (proposal.id for proposal in study.runs[0].proposals)
    merged = {"tally": {first: 3, other: 0}, "merged": {twin: first}}
    study.change_last(plan=study.runs[0].plan.model_copy(update=merged))
    wins = {credit.model: credit.wins for credit in study.findings().arm("arm").credits}
    assert [wins[llm["model"]] for llm in PANEL] == [0.5, 0.5, 0]


def test_an_outage_is_not_scored_as_quality_or_cost():
    study = MadeUpStudy(TWO_ARMS, cases=14)
    for number, case in enumerate(study.cases):
        for arm in TWO_ARMS:
            study.add(arm, case, 1, failing=[(0, 1)] * (arm == "arm" and number < 9))
            study.change_calls(cost_usd=0.01)
    findings = study.findings()
    arm = findings.arm("arm")
    assert (arm.outages, findings.main_score(arm).mean, findings.comparisons[0].verdict) == (9, 1, "outage")
    assert arm.per_plan["cost"].mean == pytest.approx(0.01)


def test_a_free_refusal_that_was_later_answered_costs_an_arm_nothing():
    study = paired([0.5], [0.5])
    (answered,) = study.runs[-1].calls
    unbroken = study.findings().arms
    refused = answered.model_copy(update=NO_ANSWER | {"failure": "overload", "cost_usd": 0})
    study.change_last(calls=[refused, answered.model_copy(update={"attempt": 2})])
    assert (study.findings().arms, study.findings().faults) == (unbroken, [])


def test_a_reply_that_a_budget_cut_off_is_no_outage_and_counts_only_as_spent():
    study = paired([0.5], [0.5])
    (answered,) = study.runs[-1].calls
    cut = answered.model_copy(update={"outcome": "failed", "failure": "budget"})
    unbroken = study.findings().arms
    study.change_last(calls=[cut, answered.model_copy(update={"attempt": 2})])
    assert (study.findings().arms, study.findings().spent.known_cost_usd) == (unbroken, 0.03)

    study.change_last(calls=[cut], plan=None, status="interrupted", stopped_by_budget=True)
    assert study.findings().faults == []
