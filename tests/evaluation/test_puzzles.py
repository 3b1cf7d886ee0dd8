import threading
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.assessment.evaluators.scoring import check_evaluator, score
from slow_thinker.inputs.case import load_case
from slow_thinker.models.case import Prompt
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PuzzleEvaluator
from slow_thinker.puzzles.base import steps_titled
from slow_thinker.puzzles.blocksworld import Blocksworld
from slow_thinker.puzzles.catalog import KINDS, generate, puzzle_of
from slow_thinker.puzzles.meetings import Meetings
from slow_thinker.puzzles.scheduling import Scheduling
from tests.support.commands import ROOT
from tests.support.records import make_proposal, make_steps

CHECKER = PuzzleEvaluator(type="puzzle", name="puzzle")
JOBS = Scheduling(
    jobs=[
        {"name": "Painting", "days": 1, "due": 4, "needs": ["Wiring"]},
        {"name": "Wiring", "days": 2, "due": 3},
        {"name": "Tiling", "days": 1, "due": 1},
    ]
)
PEOPLE = Meetings(
    travel_minutes=30,
    people=[
        {"name": "Ana", "free_from": 540, "free_until": 600, "minutes": 60, "place": "office"},
        {"name": "Ben", "free_from": 540, "free_until": 900, "minutes": 60, "place": "library"},
    ],
)
TRIP = {
    "kind": "meetings",
    "people": [person.model_dump() for person in PEOPLE.people],
    "start_place": "library",
    "start_time": 540,
    "travel": {"library": {"office": 10}, "office": {"library": 45}},
}
BLOCKS = Blocksworld(
    start={"red": "blue", "blue": "table", "green": "table"},
    goal={"red": "green", "blue": "red", "green": "table"},
)


def puzzle(kind, difficulty, seed):
    return KINDS[kind].model_validate(generate(kind, difficulty, seed).puzzle)


@pytest.mark.parametrize(
    ("task", "titles", "value", "finding"),
    [
        (JOBS, ["Tiling", "Wiring", "Painting"], 1, None),
        (JOBS, ["Wiring", "Painting", "Tiling"], 2 / 3, "Tiling ends on day 4 but is due by day 1."),
        (JOBS, ["Tiling", "Painting", "Wiring"], 1 / 4, "Painting can't start: Wiring isn't done yet."),
        (JOBS, ["Tiling", "Wiring", "Painting", "Tiling"], 3 / 4, "Step 4 repeats Tiling."),
        (JOBS, ["Tiling"], 1 / 3, "Not in the plan: Painting, Wiring."),
        (PEOPLE, ["Ben at 10:30", "Ana at 9:00"], 1, None),
        (PEOPLE, ["Ana at 9:00"], 1 / 2, "More people can be met."),
        (PEOPLE, ["Ana at 9:00", "Ben at 9:30"], 1 / 3, "Meeting Ben at 9:30 overlaps"),
        (PEOPLE, ["Ana at 9:00", "Ben at 10:00"], 1 / 3, "no time to travel"),
        (PEOPLE, ["Ana at 9:30"], 0, "Ana isn't free from 9:30 to 10:30."),
        (PEOPLE, ["Ben at 9:00", "Ben at 11:00"], 1 / 3, "Ben is met twice."),
        (Meetings(**TRIP), ["Ben at 9:00"], 1, None),
        (Meetings(**TRIP), ["Ana at 9:00", "Ben at 11:00"], 1 / 2, "Ana can't be reached before 9:10."),
        (Meetings(**TRIP | {"start_time": 530}), ["Ana at 9:00", "Ben at 10:45"], 1, None),
        (Meetings(**TRIP | {"start_time": 530}), ["Ana at 9:00", "Ben at 10:44"], 1 / 3, "no time to travel"),
        (BLOCKS, ["red onto green", "blue onto red"], 1, None),
        (BLOCKS, ["red onto green"], 1 / 2, "In the wrong place at the end: blue."),
        (BLOCKS, ["blue onto red", "red onto green"], 1 / 3, "Step 1 can't be done: red is on top of blue."),
        (BLOCKS, ["red onto table", "red onto green", "blue onto red"], 2 / 3, "fewer moves"),
    ],
)
def test_partial_credit_and_findings(task, titles, value, finding):
    grade = task.grade(steps_titled(titles))
    assert (grade.value, grade.passed) == (pytest.approx(value), value == 1)
    assert finding in " ".join(grade.findings) if finding else not grade.findings


@pytest.mark.parametrize(
    ("task", "before", "clear", "unclear"),
    [
        (
            JOBS,
            ["Tiling", "Wiring"],
            [
                "PAINTING",
                "3. **Painting** (1 day)",
                ("Step 3", "Do the painting."),
                ("Painting", "Not Tiling"),
            ],
            ["Paint", "Skip Painting", "Painting and Tiling", ("Step 3", "Painting, after Wiring")],
        ),
        (
            PEOPLE,
            ["Ana at 9"],
            [
                *("Meet Ben at 14:00", "Step 2: ben, 2 PM", "Ben at 2:00 p.m.", "Ben at 11", "11.30: Ben"),
                *(
                    "Ben 14:00-15:00",
                    "Ben from 1 pm to 2 pm",
                    "Ben at 12pm for 60 minutes",
                    "Step 2 - 11:00 Ben",
                ),
                ("Meet Ben", "At 11:00."),
            ],
            [
                *(
                    "Meet Ben",
                    "Ben at 11:00 or 12:00",
                    "Ben at 11:00, 12:00",
                    "Ben and Ana at 11:00",
                    "Ben at 2",
                ),
                *(
                    "Don't meet Ben at 11:00",
                    "Ben 11 to 12 pm",
                    "Benjamin at 11:00",
                    "Ben at 11:75",
                    "Step 11: Ben",
                ),
            ],
        ),
        (
            BLOCKS,
            ["Move red onto green"],
            [
                *("Put the Blue block on top of the red block", "2) stack 'blue' on 'red'"),
                *("Move blue from the table to red", ("Move blue", "Move blue onto red.")),
            ],
            ["Move blue", "blue and red", "Never move blue onto red", "Move blue onto red onto green"],
        ),
    ],
)
def test_steps_are_read_tolerantly_but_never_guessed_at(task, before, clear, unclear):
    assert [text for text in [*clear, *unclear] if task.grade(make_steps(*before, text)).passed] == clear


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_fixes_the_case_and_difficulty_makes_it_bigger(kind):
    assert generate(kind, 4, 7) == generate(kind, 4, 7) != generate(kind, 4, 8)
    sizes = [fmean(puzzle(kind, difficulty, seed).optimum for seed in range(5)) for difficulty in (1, 5, 10)]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("difficulty", range(1, 11))
def test_plans_that_take_no_thought_score_poorly(kind, difficulty):
    for seed in range(3):
        task = puzzle(kind, difficulty, seed)
        copied = task.copied_titles()
        for titles in ([], ["Do nothing"], [task.task()], [", then ".join(copied * 2) + ", or not"]):
            assert task.grade(steps_titled(titles)).value == 0
        assert task.grade(steps_titled(copied)).value <= 0.5
        assert task.grade(steps_titled(copied * 6)).value < 0.3
        if difficulty <= 3:
            assert task.grade(steps_titled(copied)).value > 0
            assert len(copied) <= 8 and task.optimum <= 8 and len(task.task()) < 650


WORDS = st.sampled_from(
    [*JOBS.copied_titles(), *PEOPLE.copied_titles(), *BLOCKS.start, "onto", "to", "11", "pm"]
)
TITLES = st.lists(WORDS | st.text(max_size=5), max_size=5).map(" ".join)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from([JOBS, PEOPLE, BLOCKS]), st.lists(TITLES, max_size=6))
def test_any_plan_gets_a_score_and_a_failing_one_a_finding(task, titles):
    prompt = Prompt(task="A task", puzzle=task.model_dump(mode="json"))
    result = score(CHECKER, prompt, make_proposal(1, 0, make_steps(*titles)), threading.Event())
    assert 0 <= result.value <= 1
    assert result.passed == (result.value == 1) == (not result.findings)


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"kind": ["meetings"]},
        {"kind": "meetings", "people": []},
        TRIP | {"travel": {"library": {"office": 10}}},
        TRIP | {"travel": None},
        TRIP | {"travel_minutes": 5},
        TRIP | {"start_time": None},
        TRIP | {"start_place": "home"},
        {"kind": "blocksworld", "start": {"red": "table"}, "goal": {"red": "blue"}},
        {"kind": "scheduling", "jobs": [{"name": "Tiling", "days": 1, "due": 1, "needs": ["Absent"]}]},
        {"kind": "scheduling", "jobs": [{"name": "Tiling", "days": 2, "due": 1}]},
        {"kind": "scheduling", "jobs": [{"name": "Tiling", "days": 1, "due": 1}] * 2},
        {
            "kind": "blocksworld",
            "start": {"red": "blue", "blue": "red"},
            "goal": {"red": "table", "blue": "red"},
        },
        {"kind": "blocksworld", "start": {"red": "table"}, "goal": {"blue": "table"}},
    ],
)
def test_a_malformed_puzzle_is_refused(data):
    with pytest.raises(InputError, match="cases generate"):
        check_evaluator(CHECKER, Prompt(task="A task", puzzle=data))


def test_the_documented_formats_are_accepted():
    manual = (ROOT / "docs" / "evaluation.md").read_text()
    block = manual.split("### Writing your own")[1].split("```")[1].removeprefix("yaml")
    puzzles = [puzzle_of(load_case(f"task: Plan it.{each}").prompt) for each in block.split("---")]
    assert {each.kind: each.optimum for each in puzzles} == {"scheduling": 2, "meetings": 1, "blocksworld": 2}
