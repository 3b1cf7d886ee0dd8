import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.cli.views import show_plan
from slow_thinker.reports.run.brief import brief
from slow_thinker.reports.run.justifications import sentences
from slow_thinker.reports.run.like_points import Point, group
from slow_thinker.reports.run.summary import markdown_checklist, markdown_summary
from tests.reports.briefed import full_run, with_flaws, with_plan, with_votes
from tests.support import records
from tests.support.recorded import Recording


def recorded(name):
    """A run with a recording's finalists and justifications."""
    data = Recording(name).data
    choices = [vote["shown_slots"][vote["reply"]["choice"] - 1] for vote in data["votes"]]
    run = records.make_run(choices=choices, refinement_rounds=0)
    for each in data["proposals"][-3:]:
        steps = [(step.get("title", "Kept"), step.get("description", "")) for step in each["reply"]["steps"]]
        run = with_plan(run, run.proposals[each["slot"] - 1].id, steps=records.make_steps(*steps))
    return with_votes(
        run,
        justification=[vote["reply"]["justification"] for vote in data["votes"]],
        shown=[[run.proposals[slot - 1].id for slot in vote["shown_slots"]] for vote in data["votes"]],
    )


def test_every_view_opens_with_the_brief_in_order(capsys):
    run = full_run()
    run = with_plan(run, run.proposals[0].id, wrong_premise="The lease ends in May.")
    show_plan(run)
    expected = [
        "The lease ends in May.",
        "P1 in round 0; this plan's author raises no doubt",
        "Keep the old office a week.",
        "V2: “Plan B tests the network before anyone moves.”",
        "3 of 3 voters, step 2",
        "Fix: Forward the phones",
        "1 of 3 voters, step 2",
        "Step 2 starts on day 15, before its prerequisite",
        "Plan A moves on a weekday, while plan B moves on a weekend.",
        "Can the lease be extended?",
        "Quotes are capped. (Step 1.)",
        "No step claims to meet it.",
        "Owner: IT lead · Days 1 to 20",
        "`ping` answers",
    ]
    for view in (capsys.readouterr().out, markdown_checklist(run), markdown_summary(run)):
        places = [" ".join(view.split()).index(words) for words in expected]
        assert places == sorted(places)


def test_a_doubt_says_that_the_winners_author_shares_it():
    run = with_plan(full_run(), wrong_premise="The lease ends in May, not in June.")
    [doubt] = brief(with_plan(run, run.proposals[2].id, wrong_premise="The lease ends in May.")).doubts
    assert (doubt.source, doubt.author_shares) == ("P2, P3 in round 0; this plan's author shares it", True)


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        (("No rule covers sickness in the rota.", [3]), ("The rota lacks a sickness rule.", [3, 4]), True),
        (("值班表没有病假替补规则", [3]), ("缺少病假时的值班替补安排", [3]), True),
        (
            ("No hay generador para un apagón.", []),
            ("Un apagón para todo, pues falta un generador.", [2]),
            True,
        ),
        (("The rota has no sickness rule.", [3]), ("The rota has no holiday rule.", [3]), False),
        (("It has no owner.", [3]), ("It has no owner.", [5]), False),
        (("Step 3 has no rollback.", [3]), ("Step 3 costs more than the budget allows.", [3]), False),
        (("值班表没有病假规则", [3]), ("预算没有包含加班费用", [3]), False),
    ],
)
def test_only_like_flaws_are_merged(one, other, is_alike):
    found = brief(with_flaws(records.make_run(), [one], [other], []))
    assert [each.count for each in found.objections] == (
        ["2 of 3 voters"] if is_alike else ["1 of 3 voters"] * 2
    )


def test_a_voter_counts_once_and_only_if_it_saw_the_plan():
    flaw = ("It has no owner.", [3])
    run = with_flaws(records.make_run(), [flaw, flaw], [flaw], [])
    run = with_votes(run, shown=[run.votes[0].shown, run.votes[1].shown, run.votes[2].shown[:2]])
    assert [each.count for each in brief(run).objections] == ["2 of 2 voters"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 4), st.lists(st.sampled_from(["rota", "sick", "病假", "!", " "])))))
def test_grouping_loses_no_point(drawn):
    groups = group([Point(author, " ".join(words)) for author, words in drawn], [])
    assert sorted(index for members in groups for index in members) == list(range(len(drawn)))


def test_flaws_beyond_the_brief_are_counted_and_exported(capsys):
    faults = [(f"{thing.capitalize()} is forgotten.", [n]) for n, thing in enumerate(records.THINGS[:7], 1)]
    run = with_flaws(records.make_run(), faults[:3], faults[3:6], faults[6:])
    show_plan(run)
    assert f"3 more points: slow-thinker export {run.id[:8]} --format md" in capsys.readouterr().out
    assert all(fault in markdown_checklist(run) for fault, _ in faults)


def test_an_earlier_run_tells_of_the_flaw_in_every_justification():
    run = recorded("incident")
    found = brief(run)
    [objection] = found.objections
    assert (objection.count, objection.is_quoted) == ("3 of 3 voters", True)
    assert all("six" in fault.text for fault, _ in objection.wordings)
    assert "I would add a sickness rule" in objection.fix.text
    assert "Plan A ties the automatic notice to the start of impact" in markdown_checklist(run)
    assert found.summary is None and not any(each.is_stated for each in found.constraints)


@pytest.mark.parametrize("name", ["incident", "orders", "orders-lean", "harvest"])
def test_quotes_from_an_earlier_run_are_whole_sentences(name):
    run = recorded(name)
    found = brief(run)
    assert found.objections
    for said in [found.case_for, *(fault for each in found.objections for fault, _ in each.wordings)]:
        whole = [each.strip() for each in sentences(run.votes[int(said.by[1]) - 1].justification)]
        assert all(each.strip() in whole for each in sentences(said.text))


@pytest.mark.parametrize(
    ("justification", "quote"),
    [
        (
            "Proposal 1 is dear. It is late. Proposal 2 is safe. It is quick.",
            "Proposal 2 is safe. It is quick.",
        ),
        ("Proposal 2 is safe. The other two are dear.", "Proposal 2 is safe."),
        ("Proposal 2 is safe. It also orders the net", "Proposal 2 is safe."),
        ("方案1太贵。方案2最稳妥。它先测试网络。其他方案没有。", "方案2最稳妥。它先测试网络。"),
        ("It is the cheapest", "It is the cheapest"),
        ("Proposal 1 is dear. It is late.", None),
        ("The first proposal is dear.", None),
    ],
)
def test_the_reason_is_about_the_winner_alone(justification, quote):
    found = brief(with_votes(records.make_run(choices=(2,)), justification=[justification]))
    assert (found.case_for and found.case_for.text) == quote


def test_a_case_for_another_first_choice_is_not_quoted():
    run = records.make_run(voting_rule="approval", choices=([1, 2], [3, 2]))
    assert brief(with_votes(run, case_for=["It is cheap.", "It is quick."])).case_for is None


def test_a_finalist_that_was_merged_has_its_twins_flaws():
    run = full_run()
    twin = run.proposals[-1]
    run = run.model_copy(
        update={"plan": run.plan.model_copy(update={"merged": {twin.id: run.plan.proposal_id}})}
    )
    assert brief(run, twin).objections == brief(run).objections


def test_without_votes_nobody_is_quoted():
    assert brief(records.failed_run()) is None
    for run in (records.fallback_run(), records.make_run(num_proposers=1, choices=())):
        assert "## Why" not in markdown_checklist(run) and "holds against" not in markdown_checklist(run)
    assert "## Why a voter backed it" in markdown_checklist(records.tied_run())
