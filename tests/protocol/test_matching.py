import subprocess
import sys

import pytest

from slow_thinker.protocol.lineage.matching import Matcher, previous_ids
from tests.support import rewrites
from tests.support.records import make_proposal, make_run, make_steps

LONG, SHORT = rewrites.labelled()


def carried_on(before, after):
    """For each later step, the number of the earlier step that it carries on."""
    numbers = {step.id: step.number for step in before}
    found = previous_ids([make_proposal(1, 0, before), make_proposal(1, 1, after)])
    return [numbers.get(found[step.id]) for step in after]


def edited(step, **fields):
    return step.model_copy(update={"id": f"new {step.id}", **fields})


@pytest.mark.parametrize("name", [*LONG, "short"])
def test_nine_in_ten_steps_agree_with_the_labels(name):
    agreed = rewrites.agreement(LONG.get(name) or [one for each in SHORT.values() for one in each])
    assert sum(agreed) >= 0.9 * len(agreed) > 0


def test_plans_for_different_tasks_do_not_match():
    matched = rewrites.false_matches(LONG | SHORT)
    assert matched and not any(matched)


def test_most_steps_do_not_settle_for_another_when_their_source_is_gone():
    matched = rewrites.matches_without_source([one for each in LONG.values() for one in each])
    assert sum(matched) < 0.15 * len(matched)


@pytest.mark.parametrize("name", LONG)
def test_a_step_from_another_task_is_new_among_steps_that_carry_on(name):
    before, after, _ = LONG[name][0]
    for other in LONG.keys() - {name}:
        foreign = LONG[other][0].after.steps[6]
        assert carried_on(before.steps, [*after.steps, foreign])[-1] is None


@pytest.mark.parametrize("name", [*LONG, *SHORT])
def test_retitled_steps_all_carry_on(name):
    steps = (LONG | SHORT)[name][0].before.steps
    retitled = [edited(step, title="Wholly different heading" + "s" * step.number) for step in steps]
    assert carried_on(steps, retitled) == [step.number for step in steps]


@pytest.mark.parametrize("name", LONG)
def test_near_identical_drafts_overlap_fully(name):
    plan = LONG[name][0].before
    steps = [edited(step, title=step.title[4:], description=step.description[9:]) for step in plan.steps]
    assert Matcher().overlaps([plan, make_proposal(2, 0, steps)]) == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("Move floor 1", "Move floor 2", False),
        ("Move the first floor", "Move the 2nd floor", False),
        ("Wave 1 migration", "Wave 2 migration", False),
        ("Trasladar la planta 1", "Trasladar la planta 2", False),
        ("搬迁办公楼第1层", "搬迁办公楼第2层", False),
        ("搬迁办公楼第一层", "搬迁办公楼第二层", False),
        ("本社の1階を移転する", "本社の2階を移転する", False),
        ("搬迁办公楼第一层", "搬迁办公楼第1层", True),
        ("Move floor 1", "Move floor 1 and floor 2", True),
        ("Train 20 staff", "Train 30 staff", True),
        ("Sign the lease by 14 October", "Sign the lease by 21 October", True),
        ("Week 1: sign the lease", "Week 2: sign the lease", True),
        ("Phase 1: sign the lease", "Phase 2: sign the lease", True),
        ("Mietvertrag unterschreiben (Tag 1)", "Mietvertrag unterschreiben (Tag 2)", True),
        ("第1周签订租约", "第2周签订租约", True),
    ],
)
def test_a_number_that_names_a_thing_tells_steps_apart_but_a_date_or_amount_does_not(before, after, same):
    text = "The facilities team does the work and checks it."
    assert carried_on(make_steps((before, text)), make_steps((after, text))) == [1 if same else None]


@pytest.mark.parametrize("title", ["Move floor {}", "搬迁办公楼第{}层"])
def test_numbered_steps_follow_their_numbers(title):
    before, after = (make_steps(*map(title.format, floors)) for floors in ([1, 2, 3], [3, 4, 1]))
    assert carried_on(before, after) == [3, None, 1]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["Заказать грузовик для переезда", "Упаковать мебель"], "Заказ грузовика для переезда"),
        (["이사 업체를 선정하고 계약한다", "가구를 포장한다"], "이사 업체 선정하고 계약"),
        (["จองรถบรรทุกสำหรับการย้าย", "ห่อเฟอร์นิเจอร์"], "จองรถบรรทุกเพื่อการย้าย"),
        (["सामान के लिए बड़ा ट्रक किराये पर लें", "मेज़ बाँधें"], "सामान के लिए ट्रक किराये पर लें"),
    ],
)
def test_other_scripts(before, after):
    assert carried_on(make_steps(*((title, "") for title in before)), make_steps((after, ""))) == [1]


def test_filler_that_every_step_has_is_no_likeness():
    filler = "Do this carefully and write down the results."
    before = make_steps(("Buy flour", filler), ("Heat oven", filler), ("Bake bread", filler))
    after = make_steps(("Wash car", filler), ("Change oil", filler), ("Inflate tyres", filler))
    assert carried_on(before, after) == [None] * 3


def test_the_authors_word_comes_first_and_then_a_reference():
    before = make_steps("Pack", "Pack", "Label")
    stated = edited(before[0], id="stated", parent_id=before[0].id, continues=["elsewhere", before[2].id])
    kept = edited(before[0], id="kept", parent_id=before[1].id)
    borrowed = edited(before[2], parent_id="elsewhere", continues=["elsewhere"])
    assert carried_on(before, [kept, stated, borrowed]) == [2, 3, 3]


def test_repeats_of_a_step_pair_up_in_order():
    assert carried_on(make_steps("Rest", "Run", "Rest"), make_steps("Run", "Rest", "Rest")) == [2, 1, 3]


def test_the_previous_plan_is_the_slots_own_even_after_a_missed_round():
    plans = [make_proposal(slot, number, make_steps("Pack")) for slot, number in [(1, 2), (2, 1), (1, 0)]]
    late, other, first = (plan.steps[0].id for plan in plans)
    assert previous_ids(plans) == {first: None, other: None, late: first}


def test_a_match_depends_on_the_two_plans_alone():
    plans = make_run(refinement_rounds=2).proposals + [each[0].before for each in (LONG | SHORT).values()]
    matcher = Matcher()
    for plan in plans:
        assert matcher.matches(plan, plans) == [Matcher().matches(plan, [other])[0] for other in plans]


def test_importing_lineage_loads_no_numerical_library():
    code = (
        "import sys, slow_thinker.protocol.lineage; print({'numpy', 'scipy', 'rapidfuzz'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
