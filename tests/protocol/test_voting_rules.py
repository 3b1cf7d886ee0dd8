from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.models.config import Config
from slow_thinker.models.proposal import Proposal, Step, Vote
from slow_thinker.protocol.ballots import Ballot, draw_up, refiner_order, voter_order
from slow_thinker.protocol.selection import next_voters, select

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def proposals(count):
    rest = {"round": 0, "call_id": "", "reasoning": "", "success_metrics": [], "estimated_complexity": "low"}
    return [
        Proposal(id=name, slot=slot, steps=[Step(number=1, title=name, description="")], **rest)
        for slot, name in enumerate("ABCDEFGH"[:count], 1)
    ]


def cast(slot, names, rule="plurality"):
    listed = {"borda": "ranking", "condorcet": "ranking", "approval": "approved"}.get(rule)
    extra = {listed: list(names)} if listed else {}
    return Vote(slot=slot, call_id="", proposal_id=names[0], justification="", shown=[], **extra)


def decide(ballots, rule="plurality", count=4):
    votes = [cast(slot, names, rule) for slot, names in enumerate(ballots, 1)]
    config = Config(num_voters=len(ballots), voting_rule=rule)
    return select(config, Ballot(proposals(count), {}, []), len(ballots), votes)


@seeded
@given(st.lists(st.sampled_from("ABCD"), min_size=1, max_size=9), st.randoms())
def test_most_votes_wins_and_a_tie_goes_to_the_plan_met_first_whatever_the_arrival(choices, random):
    votes = [cast(slot, choice) for slot, choice in enumerate(choices, 1)]
    random.shuffle(votes)
    plan = select(Config(num_voters=len(votes)), Ballot(proposals(4), {}, []), len(votes), votes)

    most = max(Counter(choices).values())
    tied = [choice for choice in dict.fromkeys(choices) if choices.count(choice) == most]
    assert (plan.proposal_id, plan.votes) == (tied[0], most)
    assert plan.decided_by == ("votes" if len(tied) == 1 else "tie_break")


def test_a_winning_id_that_resolves_to_nothing_falls_back_to_the_first_plan():
    plan = decide(["Z", "Z", "B"])
    assert (plan.proposal_id, plan.decided_by, plan.votes) == ("A", "fallback", 0)


@seeded
@given(st.lists(st.permutations("ABCD"), min_size=1, max_size=7))
def test_a_plan_that_beats_each_other_head_to_head_wins_under_condorcet(rankings):
    def beats(one, other):
        return 2 * sum(ranking.index(one) < ranking.index(other) for ranking in rankings) > len(rankings)

    champions = [one for one in "ABCD" if all(beats(one, other) for other in "ABCD" if other != one)]
    plan = decide(rankings, "condorcet")
    assert sum(plan.tally.values()) == 6
    assert champions in ([], [plan.proposal_id])


def test_recusal_neither_helps_nor_harms_a_plan_under_borda():
    assert decide(["BC", "CA", "AB"], "borda", count=3).tally == {"A": 1.5, "B": 1.5, "C": 1.5}


def test_approval_counts_every_plan_named():
    plan = decide(["AC", "BC", "C", "A"], "approval")
    assert (plan.proposal_id, plan.votes, plan.decided_by) == ("C", 3, "votes")


@seeded
@given(st.lists(st.sampled_from(["A", "B", "C", None]), min_size=1, max_size=9))
def test_skipping_votes_never_changes_the_result(choices):
    config, ballot = Config(num_voters=len(choices), skip_decided_votes=True), Ballot(proposals(3), {}, [])
    every_vote = [cast(slot, choice) for slot, choice in enumerate(choices, 1) if choice]
    asked, votes = 0, []
    while slots := next_voters(config, ballot, asked, votes):
        asked += len(slots)
        votes += [vote for vote in every_vote if vote.slot in slots]

    early, full = select(config, ballot, asked, votes), select(config, ballot, len(choices), every_vote)
    assert (early.proposal_id, early.decided_by) == (full.proposal_id, full.decided_by)


@seeded
@given(st.integers(1, 8), st.integers(1, 26), st.integers(0, 2**31))
def test_each_plan_takes_each_place_as_evenly_as_the_voters_allow(count, voters, seed):
    plans = proposals(count)
    orders = [voter_order(Config(), seed, plans, slot) for slot in range(1, voters + 1)]
    taken = Counter((place, plan.id) for order in orders for place, plan in enumerate(order))
    times = [taken[place, plan.id] for place in range(count) for plan in plans]
    assert max(times) - min(times) <= (voters % count > 0)


def test_place_is_unrelated_to_authorship():
    firsts = Counter(voter_order(Config(), seed, proposals(3), 1)[0].id for seed in range(900))
    assert all(250 < times < 350 for times in firsts.values())


@seeded
@given(st.integers(1, 8), st.integers(0, 9), st.integers(0, 2**31))
def test_with_peers_each_slot_reads_its_own_plan_and_every_plan_is_read_equally(count, peers, seed):
    plans = proposals(count)
    read = {plan.slot: refiner_order(Config(peers=peers), seed, plans, 1, plan.slot) for plan in plans}

    assert all(plan in read[plan.slot] for plan in plans)
    assert set(Counter(plan.id for shown in read.values() for plan in shown).values()) == {
        min(peers + 1, count)
    }


def test_a_plan_that_the_checker_could_not_score_stays_on_the_ballot():
    ballot = draw_up(Config(), proposals(3), [], {"A": True, "B": None, "C": False})
    assert ([plan.id for plan in ballot.candidates], ballot.screened_out) == (["A", "B"], ["C"])


def test_recusal_covers_the_twin_that_stands_for_ones_own_plan():
    assert [plan.id for plan in voter_order(Config(self_vote=False), 1, proposals(2), 3, twins=["A"])] == [
        "B"
    ]
