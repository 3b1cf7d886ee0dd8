from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.protocol.lineage.changes import compare, word_differences
from slow_thinker.protocol.lineage.matching import Matcher
from tests.support.records import make_proposal, make_steps
from tests.support.rewrites import plan_of


def changes_of(before, after):
    return compare(make_proposal(1, 0, before), make_proposal(1, 1, after), Matcher())


def needing(**needs):
    """Steps by title, each with the titles of those that it depends on."""
    numbers = {title: number for number, title in enumerate(needs, 1)}
    return plan_of(
        [
            {"title": title, "description": "", "depends_on": [numbers[each] for each in after.split()]}
            for title, after in needs.items()
        ]
    ).steps


def titles(steps):
    return [step.title for step in steps]


def metrics(before, after):
    return compare(plan_of([], metrics=before), plan_of([], metrics=after), Matcher()).metrics


def test_changes_between_two_plans():
    before = make_steps("Pack", ("Label", "Old."), "Define severity levels", "Insure")
    after = make_steps("Pack", ("Label", "New."), "Define incident severity levels", "Celebrate")
    changes = changes_of(before, after)
    assert (changes.kept, changes.added, changes.dropped) == ([after[0]], [after[3]], [before[3]])
    assert [(each.before, each.after, each.retitled, each.redescribed) for each in changes.changed] == [
        (before[1], after[1], False, True),
        (before[2], after[2], True, False),
    ]
    assert Matcher().overlaps([make_proposal(1, 0, before), make_proposal(2, 0, after)])[0][1] == 0.75


def test_a_reversed_dependency_changes_both_steps():
    changes = changes_of(needing(Pack="", Label="Pack"), needing(Pack="Label", Label=""))
    assert [(titles(each.gained), titles(each.lost)) for each in changes.changed] == [
        (["Label"], []),
        ([], ["Pack"]),
    ]


def test_renumbering_changes_nothing():
    changes = changes_of(needing(Pack="", Label="Pack"), needing(Insure="", Label="Pack", Pack=""))
    assert (titles(changes.kept), changes.changed) == (["Label", "Pack"], [])


def test_a_step_that_needed_two_merged_steps_is_kept():
    before, after = needing(Pack="", Label="", Ship="Pack Label"), needing(Pack="", Ship="Pack")
    assert titles(changes_of(before, after).changed[0].lost) == ["Label"]
    after[0] = after[0].model_copy(update={"continues": [before[0].id, before[1].id]})
    changes = changes_of(before, after)
    assert (changes.changed, changes.merged_into) == ([], {before[1].id: after[0]})


def test_a_merge_is_seen_in_the_text():
    book, insure = (
        "Book the movers after comparing three quotes.",
        "Insure the servers against transport damage.",
    )
    before = make_steps(("Movers", book), ("Insurance", insure), "Celebrate")
    after = make_steps(("Movers", f"{book} {insure}"), "Celebrate")
    assert changes_of(before, after).merged_into == {before[1].id: after[0]}


def test_success_metrics():
    found = metrics(
        ["Costs stay under $80,000", "Zero downtime", "Every desk is labelled", "停机不超过两小时"],
        [
            "停机时间控制在九小时内",
            "Costs stay  under $80,000",
            "Downtime under 9 hours",
            "Staff rate it well",
            "Nobody quits",
        ],
    )
    assert found.kept == ["Costs stay  under $80,000"]
    assert found.changed == [
        ("停机不超过两小时", "停机时间控制在九小时内"),
        ("Zero downtime", "Downtime under 9 hours"),
    ]
    assert (found.added, found.dropped) == (
        ["Staff rate it well", "Nobody quits"],
        ["Every desk is labelled"],
    )


def test_the_one_metric_that_was_replaced_in_place_is_changed():
    found = metrics(["On budget", "Zero downtime"], ["On budget", "under 9 hours"])
    assert found.changed == [("Zero downtime", "under 9 hours")]


def marked(before, after):
    marks = {"same": "{}", "removed": "[-{}]", "added": "[+{}]"}
    return "".join(marks[kind].format(text) for kind, text in word_differences(before, after))


def test_word_differences():
    assert (
        marked("Allow no real downtime.", "Allow nine hours downtime.")
        == "Allow [-no real][+nine hours] downtime."
    )
    assert marked("Spend 45,000 €", "Spend 46,000 €") == "Spend [-45,000][+46,000] €"
    assert marked("停机不超过两小时", "停机不超过90分钟") == "停机不超过[-两小时][+90分钟]"


TEXT = st.text("ab 1.\n层第のé🚚", max_size=20)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXT, TEXT)
def test_word_differences_join_to_both_texts(before, after):
    spans = word_differences(before, after)
    assert "".join(text for kind, text in spans if kind != "added") == before
    assert "".join(text for kind, text in spans if kind != "removed") == after


STEPS = st.lists(
    st.tuples(st.sampled_from(["Pack", "pack!", "Test the line", "Test line 2", "?"]), TEXT), max_size=6
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(STEPS, STEPS)
def test_every_step_is_accounted_for_and_a_copy_is_all_kept(old, new):
    before, after = make_steps(*old), make_steps(*new)
    changes = changes_of(before, after)
    later = [*changes.kept, *(each.after for each in changes.changed), *changes.added]
    assert sorted(later, key=lambda step: step.number) == after
    carried = Matcher().pair(make_proposal(1, 0, before), make_proposal(1, 1, after)).values()
    assert changes.dropped == [step for step in before if step not in carried]
    copy = make_steps(*old)
    assert changes_of(before, copy).kept == copy
