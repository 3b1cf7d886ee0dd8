from itertools import permutations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.models.proposal import Vote
from slow_thinker.protocol import tally
from slow_thinker.protocol.fragility import fragility

PLANS = ["a", "b", "c"]
BALLOTS = {
    "plurality": PLANS,
    "approval": ["a", "b", "c", "ab", "bc", "ca"],
    "borda": ["".join(order) for order in permutations(PLANS)],
    "condorcet": ["".join(order) for order in permutations(PLANS)],
}


def cast(rule, ballots, shown=PLANS):
    field = {"plurality": None, "approval": "approved"}.get(rule, "ranking")
    return [
        Vote(slot=slot, call_id="", proposal_id=ballot[0], justification="", shown=shown).model_copy(
            update={field: list(ballot)} if field else {}
        )
        for slot, ballot in enumerate(ballots, start=1)
    ]


def winner(rule, ballots):
    votes = cast(rule, ballots)
    return tally.leaders(tally.count(rule, PLANS, votes), votes)[0]


def changes_that_overturn(rule, ballots):
    """By trying every set of ballots."""
    standing = winner(rule, ballots)
    return [
        {slot for slot, (old, new) in enumerate(zip(ballots, other, strict=True), start=1) if old != new}
        for other in product(BALLOTS[rule], repeat=len(ballots))
        if winner(rule, other) != standing
    ]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.sampled_from(list(BALLOTS)), st.data())
def test_the_voters_named_can_overturn_the_result_and_none_fewer_where_that_is_claimed(rule, data):
    most = 5 if rule == "plurality" else 3
    ballots = data.draw(st.lists(st.sampled_from(BALLOTS[rule]), min_size=1, max_size=most))
    found = fragility(rule, PLANS, cast(rule, ballots))
    possible = changes_that_overturn(rule, ballots)
    assert any(slots <= set(found.voters) for slots in possible)
    assert found.fewest or rule != "plurality"
    assert not found.fewest or len(found.voters) == min(map(len, possible))


def test_a_tie_that_the_winner_would_lose_counts_as_overturned():
    found = fragility("plurality", PLANS, cast("plurality", "aaaa"))
    assert (found.voters, found.rival_id, found.fewest) == ([1, 2], "b", True)


def test_nothing_overturns_a_lone_candidate_or_no_votes():
    assert fragility("plurality", ["a"], cast("plurality", "aa", shown=["a"])) is None
    assert fragility("plurality", PLANS, []) is None


def test_a_voter_is_never_moved_to_a_plan_that_it_was_not_shown():
    assert fragility("plurality", PLANS, cast("plurality", "a", shown=["a", "c"])).rival_id == "c"
