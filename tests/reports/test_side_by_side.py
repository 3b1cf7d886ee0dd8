from slow_thinker.protocol.lineage.matching import Matcher, with_previous
from slow_thinker.reports.run.side_by_side import first_pair, pairs, side_by_side
from tests.support.records import make_proposal, make_steps


def plans_of(slots, rounds):
    steps = make_steps(*"abcdefghijklm")
    return [
        make_proposal(slot, number, steps) for number in range(rounds + 1) for slot in range(1, slots + 1)
    ]


def test_a_usual_run_has_every_pair():
    plans = plans_of(3, 3)
    assert len(pairs(plans, plans[-1])) == 12 * 11 / 2


def test_the_largest_run_has_two_pairs_for_each_plan_at_most():
    plans = plans_of(26, 20)
    anchor = plans[40]
    found = [frozenset((one.id, other.id)) for one, other in pairs(plans, anchor)]
    assert len(set(found)) == len(found) < 2 * len(plans)
    wanted = [*with_previous(plans), first_pair(plans, anchor), *((each, anchor) for each in plans)]
    assert {frozenset((one.id, other.id)) for one, other in wanted if one and one is not other} == set(found)


def test_a_dropped_step_keeps_its_place_and_names_the_step_that_took_it_over():
    before = make_proposal(1, 0, make_steps("Pack", "Label", "Insure"))
    pack, label, _ = before.steps
    steps = make_steps("Pack", "Insure")
    after = make_proposal(1, 1, [steps[0].model_copy(update={"continues": [pack.id, label.id]}), steps[1]])
    rows, _ = side_by_side([before, after], after, Matcher())["pairs"]["0 1"]
    assert [(row.kind, row.note) for row in rows] == [
        ("kept", ""),
        ("dropped", "merged into step 1"),
        ("kept", ""),
    ]
