import json
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.protocol.replies.answers import read_place, read_proposal, read_ranking, read_vote
from slow_thinker.protocol.replies.extraction import Unreadable
from slow_thinker.protocol.replies.step_reading import MAX_STEPS

# Model-written and model-labelled. `steps` or `choice` is the right reading, and null means unreadable.
LINES = (Path(__file__).parents[1] / "data" / "replies.jsonl").read_text(encoding="utf-8").splitlines()
REPLIES = {row["name"]: row for row in map(json.loads, LINES)}
SHOWN = ["a", "b", "c"]
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def proposal(content):
    content = content if isinstance(content, str) else json.dumps({"steps": content})
    return read_proposal(content, slot=2, round_number=1, call_id="c", shown=[])


def vote(content, rule="plurality"):
    content = content if isinstance(content, str) else json.dumps(content)
    return read_vote(content, slot=1, call_id="c", shown=SHOWN, rule=rule)


def step(number, depends_on=(), **fields):
    return {"id": number, "title": f"Do {number}", "description": "How.", "depends_on": depends_on} | fields


def edges(plan):
    numbers = {each.id: each.number for each in plan.steps}
    return {each.number: [numbers[need] for need in each.depends_on] for each in plan.steps}


@pytest.mark.parametrize("name", REPLIES)
def test_each_labelled_reply_gets_its_reading(name):
    row = REPLIES[name]
    content = row["content"] or ""
    try:
        if row["stage"] == "vote":
            reading = SHOWN.index(vote(content).proposal_id) + 1
        else:
            plan = proposal(content)
            reading = len(plan.steps)
            assert edges(plan) == {1: [], 2: [1], 3: [2]}
    except Unreadable:
        reading = None
    assert reading == row["choice" if row["stage"] == "vote" else "steps"]


def test_the_labelled_replies_keep_their_text_and_get_their_notes():
    def read(name):
        return proposal(REPLIES[name]["content"])

    assert read("fence-inside-string").steps[1].description == "Run:\n```sh\nmake {all}\n```"
    assert read("lone-surrogate").steps[0].title == "Book \ufffd the van"
    assert read("nul").steps[0].title == "Book\ufffd the van"
    assert read("complexity-case").estimated_complexity == "medium"
    assert read("names-itself").steps[0].description.startswith("As Claude, made by Anthropic")
    assert read("self-dependency").notes == ["Dropped step 2's dependency on itself."]
    assert "[9]" in read("dangling-dependency").notes[0]
    assert read("forward-dependency").notes == []


def test_only_steps_are_essential():
    plan = proposal([step(1)])
    assert (plan.slot, plan.round, plan.call_id, plan.shown) == (2, 1, "c", [])
    assert (plan.reasoning, plan.success_metrics, plan.estimated_complexity) == ("", [], None)
    assert plan.notes == []


@pytest.mark.parametrize(
    "steps",
    [
        [step(1, None), step(2, 1)],
        [step(1, "none"), step(2, "[1]")],
        [step(1.0), step("Step 2", ["step_1", 1])],
        [step("van"), step("pack", ["van"])],
        [step("1.1"), step("1.2", ["1.1"])],
        [step(1), step(2, ["Do 1"])],
        [step(1, [0]), step(2, [0, 1])],
        [step(1), {"step": 2, "name": "Pack", "after": [1]}],
        [step(1), {"ID": 2, "Title": "Pack", "dependsOn": [1]}],
        [step(1), {"id": 2, "title": "Pack", "dependencies": [1], "owner": "Sam"}],
    ],
)
def test_dependencies_are_read_however_they_are_spelled(steps):
    plan = proposal(steps)
    assert edges(plan) == {1: [], 2: [1]}
    assert len(plan.notes) > len(proposal([step(1)]).notes)


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([step(1, [2]), step(2, [1]), step(3)], "Steps 1 -> 2 -> 1"),
        ([step(1), step("1")], "Two steps"),
        ([step(1), step(2, [True])], "list of step ids"),
        ([step(1), step(2), step(3, ["1-2"])], "list of step ids"),
        ([step(1), step(2, "all")], "list of step ids"),
        ([step(1, title="X"), step(2, title="X"), step(3, ["X"])], "list of step ids"),
        ([{"title": "Van"}, {"title": "Pack", "depends_on": [1]}], "Number every step"),
        ([step(1, title=" ")], "title"),
        ([step(1, title="...")], "title"),
        ([step("7.1"), step("7.2", [1]), step("7.3", [2])], "names no single other step"),
        ([step(10), step(20, [1]), step(30, [20, 1])], "names no single other step"),
        ([step("a"), step("b", ["a", "c"])], "names no single other step"),
        ([step(1), step(2, [0]), step(3, [1])], "names no single other step"),
        ([step(0), step(1, [1]), step(2, [2])], "names no single other step"),
        ([step(1), step(2, [9])], "names no single other step"),
        ([step(1), step(2, ["S1"])], "names no single other step"),
        ([step(1, steps=[step(3)]), step(2, steps=[step(3)]), step(4, [3])], "names no single other step"),
        ([step(1, subtasks=[step(f"1.{n}") for n in range(MAX_STEPS)])], f"at most {MAX_STEPS}"),
        (["Book the van"], "should be an object"),
        ([{"id": 1, "keep": "S13"}], "no .title"),
        ([step(number) for number in range(MAX_STEPS + 1)], f"at most {MAX_STEPS}"),
    ],
)
def test_a_plan_that_would_need_a_guess_is_invalid(steps, said):
    with pytest.raises(Unreadable, match=said):
        proposal(steps)


def test_the_longest_allowed_plan_is_read():
    assert len(proposal([step(n, [n - 1]) for n in range(1, MAX_STEPS + 1)]).steps) == MAX_STEPS


@pytest.mark.parametrize("value", [2, 2.0, "2", " 2. ", "#2", "Plan #2", "**Proposal 2**", "[2]", [2]])
def test_a_place_is_read(value):
    assert read_place(value, 3) == 2


@pytest.mark.parametrize(
    "value", [0, 4, -1, "-2", 1.5, ".2", "2.1", True, None, "", "B", "P2", "not 2", "2 or 3", [1, 2], {}, "²"]
)
def test_no_place_is_guessed(value):
    with pytest.raises(Unreadable, match="from 1 to 3"):
        read_place(value, 3)


@pytest.mark.parametrize("value", [[2, 3, 1], ["Plan 2", "3", 1], "2 > 3 > 1", "2,3,1", "[2, 3, 1]"])
def test_a_ranking_is_read(value):
    assert read_ranking(value, 3) == [2, 3, 1]


@pytest.mark.parametrize(
    "value", [[2, 3], [2, 2, 1], [1, 2, 3, 1], [0, 1, 2], "1 < 2 < 3", [[1, 2], 3], None]
)
def test_a_ranking_is_never_completed(value):
    with pytest.raises(Unreadable):
        read_ranking(value, 3)


@pytest.mark.parametrize("rule", ["borda", "condorcet"])
def test_a_ranked_ballot_names_proposals_best_first(rule):
    ballot = vote({"justification": "Why.", "ranking": [3, 1, 2]}, rule)
    assert (ballot.proposal_id, ballot.ranking, ballot.approved) == ("c", ["c", "a", "b"], None)
    assert (ballot.justification, ballot.notes) == ("Why.", [])
    with pytest.raises(Unreadable, match="ranking"):
        vote({"choice": 1}, rule)


def test_an_approval_counts_each_proposal_once_and_is_not_empty():
    ballot = vote({"approved": [3, 1, 3]}, "approval")
    assert (ballot.proposal_id, ballot.ranking, ballot.approved) == ("c", None, ["c", "a"])
    with pytest.raises(Unreadable, match="at least one"):
        vote({"approved": []}, "approval")


small = st.integers(0, 4)
junk = st.recursive(
    small | st.sampled_from([None, True, 1.5, -1, "", "2", "a", "S12", "1, 2", "\ud83d", 10**30]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("id"), inner),
    max_leaves=3,
)
loose_steps = st.fixed_dictionaries(
    {"id": small | junk, "title": st.just("Do")},
    optional={"depends_on": st.lists(small, max_size=2) | junk, "description": junk, "owner": junk},
)


@quick
@given(st.lists(loose_steps, min_size=1, max_size=3))
def test_whatever_is_read_is_a_storable_graph_without_circles(steps):
    with suppress(Unreadable):
        plan = proposal(steps)
        assert len(list(TopologicalSorter(edges(plan)).static_order())) == len(steps)
        assert "\ud83d" not in plan.model_dump_json()


@quick
@given(junk, st.sampled_from(["plurality", "borda", "approval"]))
def test_whatever_is_read_is_a_vote_for_a_shown_proposal(value, rule):
    with suppress(Unreadable):
        ballot = vote(dict.fromkeys(["choice", "ranking", "approved", "justification"], value), rule)
        assert str(SHOWN.index(ballot.proposal_id) + 1) in json.dumps(value)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"metric": "Loaves sold", "target": "80 a day"}, "metric: Loaves sold; target: 80 a day"),
        (80, "80"),
        ([["Bake", 0], {"sell": ["rye", False]}], "Bake; 0; sell: rye; false"),
    ],
)
def test_any_value_is_kept_where_text_is_wanted(value, text):
    answer = {"reasoning": [value], "steps": [step(1, description=[value])], "success_metrics": [value]}
    plan = proposal(json.dumps(answer))
    assert (plan.reasoning, plan.steps[0].description, plan.success_metrics) == (text, text, [text])
    assert vote({"justification": [value], "choice": 1}).justification == text


def test_a_subtask_without_a_title_is_named_by_its_description():
    plan = proposal([step(1, subtasks=[{"id": "1a", "description": "Get the permit."}]), step(2, ["1a"])])
    assert (plan.steps[1].title, edges(plan)) == ("Get the permit.", {1: [], 2: [1], 3: [2]})


def test_a_steps_other_fields_join_its_description():
    plan = proposal(
        [step(1, budget=40, needs=["a van"], subtasks=["Borrow tents", {"title": "Get a permit"}])]
    )
    assert plan.steps[0].description == (
        "How.\nbudget: 40\nneeds: a van\nsubtasks: Borrow tents; title: Get a permit"
    )


@pytest.mark.parametrize(
    "form",
    [
        "LIST",
        "```json\nLIST\n```",
        '<think>[{"id": 1, "title": "A draft"}]</think>Here [1] it is: LIST Bye.',
        '{"plan": LIST}',
        '{"reasoning": "So.", "phases": LIST}',
        '[{"title": "My plan", "steps": LIST}]',
    ],
)
def test_steps_are_found_without_their_key(form):
    plan = proposal(form.replace("LIST", json.dumps([step(1), step(2, [1])])))
    assert edges(plan) == {1: [], 2: [1]}
    assert any(note.startswith(("Read", "Unwrapped")) for note in plan.notes)


@pytest.mark.parametrize(
    "content",
    [
        "[ONE, TWO",
        "[ONE, TWO,",
        "[ONE], TWO]",
        "[ONE] or [ONE, TWO]",
        '[ONE, oops, {"id": 2, "title": "Phase", "steps": [ONE]}]',
        '{"risks": [ONE]}',
        '[{"title": "A", "reasoning": "", "steps": [ONE]}, {"title": "B", "reasoning": "", "steps": [ONE]}]',
    ],
)
def test_part_of_a_list_is_never_taken_for_the_plan(content):
    with pytest.raises(Unreadable):
        proposal(content.replace("ONE", json.dumps(step(1))).replace("TWO", json.dumps(step(2, [1]))))


@pytest.mark.parametrize("key", ["subtasks", "sub_steps", "steps", "phases", "work"])
def test_subtasks_become_steps_with_their_dependencies(key):
    subtasks = {key: [step("1.1"), step("1.2", [1, "1.1"])]}
    plan = proposal(json.dumps([step(1, **subtasks), step(2, ["1.2"]), step(3, [1])]))
    assert [each.title for each in plan.steps] == ["Do 1", "Do 1.1", "Do 1.2", "Do 2", "Do 3"]
    assert edges(plan) == {1: [], 2: [1], 3: [1, 2], 4: [3], 5: [1, 2, 3]}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"name": "Before"}, {"name": "After", "steps": [step(3, [2]), step(4, [3])]}, {4: [], 5: [4, 3]}),
        (step(1), step(2, steps=[step(3, [2]), step(4, [3])]), {4: [], 5: [4, 3]}),
        (step(1), step(2, [1], steps=[step(1), step(2, [1])]), {4: [1, 2, 3], 5: [4]}),
    ],
)
def test_phases_may_share_ids_with_their_steps(first, second, expected):
    plan = proposal(json.dumps({"phases": [first | {"steps": [step(1), step(2, [1])]}, second]}))
    assert edges(plan) == {1: [], 2: [1], 3: [1, 2], 6: [4, 5]} | expected
