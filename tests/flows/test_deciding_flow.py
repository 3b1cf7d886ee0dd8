"""Other ways to decide, the checker and the settings that save calls, through the real flow."""

import asyncio

from slow_thinker.reports.run.verdict import warnings
from tests.support.panels import Panel, plan, plans_in
from tests.support.standin import Answer

NEEDS_CEDAR = {
    "evaluators": [{"type": "checks", "name": "tree", "must_cover": ["cedar1"]}],
    "checker": "tree",
}


def test_ranked_ballots_elect_the_broadly_liked_plan(collaborate, provider):
    tastes = {
        "m1": "ash beech cedar",
        "m2": "ash beech cedar",
        "m3": "cedar beech ash",
        "m4": "beech cedar ash",
    }
    tastes["m5"] = "cedar beech ash"
    panel = Panel()

    def script(seen):
        if seen.schema_name == "proposal":
            return panel(seen)
        ranking = [plans_in(seen).index(f"{tree}0") + 1 for tree in tastes[seen.model].split()]
        return {"justification": "In this order.", "ranking": ranking}

    provider.script = script
    models = [provider.llm(name) for name in tastes]
    run = collaborate(llm_configs=models, num_proposers=3, refinement_rounds=0, voting_rule="borda")

    assert list(run.plan.tally.values()) == [4, 6, 5]
    assert (run.plan.proposal_id, run.plan.votes) == (run.proposals[1].id, 1)


def test_first_drafts_join_the_ballot_and_a_voter_never_sees_its_own(collaborate, provider):
    provider.script = Panel()
    run = collaborate(first_drafts_on_ballot=True, self_vote=False)

    authors = {proposal.id: proposal.slot for proposal in run.proposals}
    assert len(run.plan.tally) == 6
    for vote in run.votes:
        assert len(vote.shown) == 4 and vote.slot not in map(authors.get, vote.shown)


def test_a_checker_informs_refiners_and_screens_the_ballot(collaborate, provider):
    provider.script = Panel()
    run = collaborate(**NEEDS_CEDAR)

    refining, voting = provider.requests[3].text, provider.requests[-1].text
    assert refining.count("An automatic checker found") == 3 and "checker" not in voting
    assert run.plan.proposal_id == run.proposals[5].id
    assert run.plan.screened_out == [run.proposals[3].id, run.proposals[4].id]


def test_when_no_plan_passes_the_checker_all_stand_and_the_run_says_so(collaborate, provider):
    provider.script = Panel()
    run = collaborate(refinement_rounds=0, **NEEDS_CEDAR)

    assert len(run.plan.tally) == 3
    assert "No finalist passed the checker" in warnings(run)[0]


def test_one_proposer_needs_no_voter(collaborate, provider):
    run = collaborate(num_proposers=1, num_voters=0, refinement_rounds=0)

    assert (run.plan.decided_by, run.exit_code, len(provider.requests), warnings(run)) == (
        "unopposed",
        0,
        1,
        [],
    )


def test_refining_stops_when_stable_and_twins_take_one_place(collaborate, provider):
    drafts = Panel()
    provider.script = lambda seen: plan("ash0") if "<proposal" in seen.text else drafts(seen)
    thrift = {"stop_when_stable": True, "merge_identical": True, "skip_decided_votes": True}
    run = collaborate(refinement_rounds=5, **thrift)

    assert [each.number for each in run.rounds] == [0, 1]
    assert (run.plan.decided_by, len(run.plan.merged), len(provider.requests)) == ("unopposed", 2, 6)


def test_votes_that_cannot_matter_are_skipped(collaborate, provider):
    provider.script = Panel(votes=dict.fromkeys(Panel.TREES, "beech"))
    run = collaborate(skip_decided_votes=True, refinement_rounds=0, num_voters=5)

    assert (run.plan.proposal_id, run.plan.votes, run.plan.skipped_voters) == (run.proposals[1].id, 3, 2)
    assert warnings(run) == []


def test_a_round_goes_on_without_its_straggler_whose_plan_joins_the_next(collaborate, provider):
    panel = Panel(votes=dict.fromkeys(Panel.TREES, "cedar"))

    async def script(seen):
        while (seen.model, seen.schema_name) == ("m3", "proposal") and len(provider.requests) < 5:
            await asyncio.sleep(0.02)
        return Answer(panel(seen))

    provider.script = script
    run = collaborate(straggler_grace=0)

    assert [(p.round, p.slot) for p in run.proposals] == [(0, 1), (0, 2), (0, 3), (1, 1), (1, 2)]
    assert run.rounds[0].late_slots == [3]
    assert run.rounds[1].proposal_ids == [run.proposals[index].id for index in (3, 4, 2)]
    assert (run.plan.proposal_id, warnings(run)) == (run.proposals[2].id, [])
