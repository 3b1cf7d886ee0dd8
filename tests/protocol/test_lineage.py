import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.protocol.lineage import shares, trace
from tests.support.records import make_proposal, make_run, make_steps
from tests.support.rewrites import labelled


def credits(proposals):
    origins = trace(proposals)
    return [(origins[step.id].credit, origins[step.id].basis) for step in proposals[-1].steps]


def test_a_step_is_traced_through_the_rounds_to_all_who_first_wrote_it():
    a0 = make_proposal(1, 0, make_steps("Order the line", "Pack"))
    b0 = make_proposal(2, 0, make_steps("order the  line.", "Label"))
    a1 = make_proposal(1, 1, make_steps("Label", "Insure", "Order the line"), [a0, b0])
    b2 = make_proposal(2, 2, make_steps("Order the line", "Label", "Insure", "Celebrate"), [a1])
    assert credits([a0, b0, a1, b2]) == [
        ("P1+P2, round 0", "title"),
        ("P2, round 0", "title"),
        ("P1, round 1", "title"),
        ("P2, round 2", "new"),
    ]
    assert shares(b2.steps, trace([a0, b0, a1, b2])) == {1: 1.5, 2: 2.5}


def test_a_rewording_stays_inferred_when_it_is_copied_on():
    a0 = make_proposal(1, 0, make_steps("Define severity levels"))
    b1 = make_proposal(2, 1, make_steps("Define the incident severity levels"), [a0])
    c2 = make_proposal(3, 2, make_steps("Define the incident severity levels"), [b1])
    assert credits([a0, b1, c2]) == [("P1, round 0, inferred", "inferred")]


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("Train on-call staff", "Training the on-call staff", True),
        ("Review the budget", "Budget review", True),
        ("Pack the desks", "Unpack the desks", False),
        ("Design the database schema", "Deploy the database schema", False),
        ("Move the staff of floor 1", "Move the staff of floor 2", False),
        ("Stack block A on block B", "Stack block B on block A", False),
        ("Learn C++", "Learn C#", False),
        ("🚚", "📦", False),
    ],
)
def test_which_titles_count_as_reworded(before, after, same):
    first = make_proposal(1, 0, make_steps((before, "")))
    [(_, basis)] = credits([first, make_proposal(2, 1, make_steps((after, "")), [first])])
    assert basis == ("inferred" if same else "new")


def test_two_steps_may_carry_on_the_same_one():
    first = make_proposal(1, 0, make_steps("Test the network"))
    second = make_proposal(2, 1, make_steps("Test the network again", "Test the network"), [first])
    assert [basis for _, basis in credits([first, second])] == ["inferred", "title"]


def test_a_reference_names_the_author_of_that_very_step():
    a0 = make_proposal(1, 0, make_steps(("Set the budget", "Ask finance.")))
    b0 = make_proposal(2, 0, make_steps(("Set the budget", "Get three quotes.")))
    kept = b0.steps[0].model_copy(update={"id": "kept", "parent_id": b0.steps[0].id})
    assert credits([a0, b0, make_proposal(1, 1, [kept], [a0, b0])]) == [("P2, round 0", "exact")]


def test_nobody_is_credited_for_a_plan_that_was_not_read():
    a0, unread = make_proposal(1, 0, make_steps("Pack")), make_proposal(2, 0, make_steps("Insure"))
    assert credits([a0, unread, make_proposal(1, 1, make_steps("Insure"), [a0])]) == [("P1, round 1", "new")]


def test_a_rewritten_step_is_credited_to_the_plan_that_it_is_closest_to():
    draft, rewrite, _ = labelled()[0]["incident"][0]
    own = make_proposal(1, 0, draft.steps)
    other = make_proposal(2, 0, rewrite.steps)
    adopted = make_steps(*((f"Do part {'x' * step.number}", step.description[20:]) for step in other.steps))
    assert set(credits([own, other, make_proposal(1, 1, adopted, [own, other])])) == {
        ("P2, round 0, inferred", "inferred")
    }


def test_the_author_may_name_its_sources_among_the_plans_that_it_read():
    a0, b0, unread = (
        make_proposal(slot, 0, make_steps(title)) for slot, title in enumerate(["Pack", "Label", "Rest"], 1)
    )
    named = [plan.steps[0].id for plan in (b0, unread)]
    step = make_steps("Pack")[0].model_copy(update={"continues": named})
    assert credits([a0, b0, unread, make_proposal(1, 1, [step], [a0, b0])]) == [("P2, round 0", "stated")]


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 999), st.booleans())
def test_shares_add_up_and_no_origin_lies_ahead(seed, by_reference):
    run = make_run(seed=seed, refinement_rounds=3, refine_by_reference=by_reference)
    origins = trace(run.proposals)
    for proposal in run.proposals:
        assert sum(shares(proposal.steps, origins).values()) == pytest.approx(len(proposal.steps))
        assert all(origins[step.id].round <= proposal.round for step in proposal.steps)
