import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.reports.run.mentions import key, mentions, named
from slow_thinker.reports.run.step_words import plan_text
from tests.support import records

A, B, C = (records.make_proposal(slot, 0, records.make_steps("Pack")) for slot in (1, 2, 3))
BY_ID = {each.id: each for each in (A, B, C)}
SHOWN = [B.id, C.id, A.id]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[#1] beats [#3]'s rota.", "Plan B beats plan A's rota."),
        ("Only Proposal [#2] and [#1, #3] do.", "Only plan C and plan B, plan A do."),
        ("只有【#2】和方案[#1]", "只有plan C和plan B"),
        ("Proposal 1 has it. So has proposal #3.", "Plan B has it. So has plan A."),
        ("See Proposals 1, 2 and 3.", "See plan B, plan C and plan A."),
        ("Plan 2 is best, ahead of Plan 1.", "Plan C is best, ahead of plan B."),
        ("La propuesta 2 supera a la 3.", "Plan C supera a plan A."),
        ("Prefiero las propuestas 1 y 2.", "Prefiero plan B y plan C."),
        ("方案2比方案三好。方案一的问题多", "Plan C比plan A好。plan B的问题多"),
        ("方案1、2和3", "Plan B、plan C和plan A"),
        ("Besser als Vorschlag 1 und 2.", "Besser als plan B und plan C."),
        ("提案2が良い", "Plan Cが良い"),
        ("Лучше предложение 3.", "Лучше plan A."),
    ],
)
def test_a_mention_is_named_by_its_readers_order(text, expected):
    assert named(text, SHOWN, BY_ID) == expected
    assert key(text, SHOWN, BY_ID) is None


@pytest.mark.parametrize(
    "text",
    [
        "Step 2 comes before step 1.",
        "Take option 1, and keep Plan B for a fire.",
        "Plan 2 rehearsals, and plan 3 more.",
        "Send the proposal 2 weeks ahead.",
        "Proposal 4 and [#7] were never shown.",
        "Proposals 1-3 agree.",
        "Reboot server #2 and read rows[#1].",
        "Empieza a la 1 y acaba a la 1:30.",
        "La prensa 1 falla y la 2 no.",
        "三个方案一致。该方案3天完成",
    ],
)
def test_other_numbers_are_left_alone(text):
    assert mentions(text, SHOWN, BY_ID) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "The second proposal is best.",
        "Proposals 1-3 agree.",
        "Pendekezo 1 ni bora kuliko pendekezo 2.",
        "第二个方案更好",
    ],
)
def test_words_that_may_mean_a_plan_get_a_key(text):
    assert key(text, SHOWN, BY_ID) == "1 = plan B, 2 = plan C, 3 = plan A"


def test_a_list_ends_with_its_conjunction():
    assert named("In Proposals 1 and 2, 3 stay.", SHOWN, BY_ID) == "In plan B and plan C, 3 stay."


@pytest.mark.parametrize(
    "text",
    [
        "Step 1 ends on day 3, and step 2 on day 2.",
        "All plan one pause.",
        "[#1] vende 4 t y [#2], 3 t.",
        "第三方方案",
    ],
)
def test_other_words_need_no_key(text):
    assert key(text, SHOWN, BY_ID) is None


def test_a_plan_that_was_replaced_is_named_with_its_round():
    later = records.make_proposal(2, 1, A.steps)
    assert named("See [#1].", SHOWN, BY_ID | {later.id: later}) == "See plan B (round 0)."


def test_a_name_that_the_plans_use_themselves_is_no_mention():
    buying = B.model_copy(update={"steps": records.make_steps("Price the vendor's proposal 2")})
    assert named("Proposal 2 is dear.", SHOWN, BY_ID | {B.id: buying}) == "Proposal 2 is dear."


def test_within_a_plan_only_a_marker_is_a_mention():
    plan = records.make_proposal(1, 0, A.steps, read=[B, C])
    assert plan_text("失败则启用方案二。", plan, BY_ID) == "失败则启用方案二。"
    assert plan_text("As in [#2].", plan, BY_ID) == "As in plan C."


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"12 ,.[]#二和", "Proposals ", "la ", "方案", " and ", "[#3]", "Plan "])).map(
        "".join
    )
)
def test_the_pieces_join_to_the_text(text):
    assert "".join(getattr(each, "words", each) for each in mentions(text, SHOWN, BY_ID)) == text
