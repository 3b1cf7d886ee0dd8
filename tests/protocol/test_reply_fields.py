"""The fields of models/replies.py: how they are asked for, read, shown and checked."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.replies import PlanText, StepText, VoteText
from slow_thinker.protocol.plan_checks import plan_faults
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.protocol.replies.answers import read_proposal, read_vote
from slow_thinker.protocol.replies.formats import proposal_format, vote_format

CONSTRAINTS = ["Open by May.", "Spend under 900 euros."]
REPLY = {
    "reasoning": "Private thoughts.",
    "wrong_premise": "The hall is sold.",
    "summary": "Book first.",
    "steps": [
        {"id": 1, "title": "Book", "owner": "Host", "start_day": 1, "end_day": 5, "done_when": "Signed"},
        {"id": 2, "title": "Invite", "depends_on": [1], "start_day": 5, "end_day": 9},
    ],
    "constraints_met": [{"constraint": 1, "steps": [1, 2], "how": "It is booked early."}],
    "assumptions": ["Forty come"],
    "risks": ["Rain"],
    "questions": ["Which day?"],
}
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["constraint", "steps", "how", "proposal", "fault", "x"]), inner, max_size=3
        )
    ),
    max_leaves=8,
)


def read(reply, shown=()):
    place = {"slot": 1, "round_number": 0, "call_id": "c"}
    return read_proposal(json.dumps(reply), **place, shown=shown, constraints=CONSTRAINTS)


def vote(reply):
    return read_vote(json.dumps(reply), slot=1, call_id="c", shown=["a", "b"], rule="plurality")


def with_step(**fields):
    return read({"steps": [{"id": 1, "title": "Book", "description": "Call.", **fields}]}).steps[0]


def test_peers_and_voters_read_every_field_but_the_reasoning_and_what_the_program_found():
    prompter = Prompter(
        Prompt(task="Plan.", constraints=CONSTRAINTS), Config(llm_configs=[{"model": "openai/m"}])
    )
    plan = read(REPLY)
    for question in (prompter.refinement(1, [plan], {}), prompter.ballot(1, [plan])):
        text = question.messages[-1].content
        for words in ("hall is sold", "Book first", "Owner: Host", "End day: 9", "Signed", "booked early"):
            assert words in text
        assert all(each in text for each in ("Forty come", "Rain", "Which day?", "meet constraint 2"))
        assert "Private thoughts" not in text


def test_the_prompts_example_fits_the_schema_and_has_every_field():
    form = proposal_format(CONSTRAINTS, small=False, refining=True)
    example = json.loads(form.example) | {"estimated_complexity": "low"}
    Draft202012Validator(form.schema).validate(example)
    assert (
        example.keys() > PlanText.model_fields.keys()
        and example["steps"][0].keys() > StepText.model_fields.keys()
    )
    form = vote_format("plurality", 3, small=False)
    Draft202012Validator(form.schema).validate(json.loads(form.example.replace("<number>", "2")))


@pytest.mark.parametrize(
    ("given", "day"), [(3, 3), (3.0, 3), ("3", 3), ("Day 3", 3), (None, None), ("n/a", None)]
)
def test_a_day_is_read_however_it_is_written(given, day):
    step = with_step(startDay=given)
    assert (step.start_day, step.description) == (day, "Call.")


@pytest.mark.parametrize("given", ["week 2", 0, -4, True, 2.5, "2027-03-01", 10**9])
def test_what_is_no_day_stays_in_the_description(given):
    step = with_step(end_day=given)
    assert step.end_day is None and str(given).lower() in step.description


@pytest.mark.parametrize("given", [None, "", "None.", "null", False])
def test_no_doubt_about_the_premise_is_null(given):
    assert read(REPLY | {"wrong_premise": given}).wrong_premise is None


def test_a_refiner_names_the_steps_that_it_carries_on():
    first, second = read(REPLY), read(REPLY)
    step = {"id": 1, "title": "Book", "continues": ["2.1", "[#1].2", "3.1", "1.9", 2.2]}
    [read_step] = read({"steps": [step]}, [first, second]).steps
    assert read_step.continues == [second.steps[0].id, first.steps[1].id, second.steps[1].id]


def test_claims_follow_steps_that_are_renumbered():
    steps = [{"id": "a", "title": "Book"}, {"id": "b", "title": "Pay"}]
    plan = read({"steps": steps, "constraints_met": [{"constraint": "Spend under", "steps": ["b", "z"]}]})
    assert [(each.constraint, each.steps) for each in plan.constraints_met] == [(2, [2])]


def test_a_small_model_must_answer_each_constraint_in_a_step():
    schema = proposal_format(CONSTRAINTS, small=True).schema
    steps = [
        {"id": n, "title": "Do", "description": f"Part {n} is done.", "depends_on": []}
        | ({"meets": CONSTRAINTS[n - 2]} if n > 1 else {})
        for n in (1, 2, 3)
    ]
    reply = {"summary": "Do it.", "steps": steps, "success_metrics": ["Done"]}
    assert Draft202012Validator(schema).is_valid(reply)
    assert not Draft202012Validator(schema).is_valid(
        reply | {"steps": [steps[0], steps[1], steps[0] | {"id": 3}]}
    )
    plan = read(reply)
    assert [(each.constraint, each.steps) for each in plan.constraints_met] == [(1, [2]), (2, [3])]
    assert plan_faults(plan, CONSTRAINTS) == []


@pytest.mark.parametrize(
    ("days", "fault"),
    [
        ((5, 9), None),
        ((None, None), None),
        ((None, 4), "ends on day 4, before its prerequisite, step 1, ends on day 5"),
        ((3, 9), "starts on day 3, before its prerequisite"),
        ((9, 7), "ends on day 7, before it starts"),
    ],
)
def test_days_that_cannot_hold_are_found(days, fault):
    late = REPLY["steps"][1] | {"start_day": days[0], "end_day": days[1]}
    found = plan_faults(read({"steps": [REPLY["steps"][0], late]}), CONSTRAINTS)
    assert [fault in each for each in found] == ([True] if fault else [])


def test_flaws_are_stored_against_the_plans_on_that_ballot_and_never_spoil_the_vote():
    flaws = [{"proposal": "[#2]", "fault": "Late", "fix": "Hurry"}, {"proposal": 3, "fault": "Odd"}, "Vague"]
    cast = vote({"choice": 1, "flaws": flaws})
    assert [(each.proposal, each.proposal_id, each.fault, each.fix) for each in cast.flaws] == [
        (2, "b", "Late", "Hurry")
    ]
    assert (cast.proposal_id, len(cast.notes)) == ("a", 2)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.dictionaries(st.sampled_from([*PlanText.model_fields, *VoteText.model_fields, "flaws"]), JSON),
    st.dictionaries(
        st.sampled_from(["owner", "start_day", "end_day", "done_when", "continues", "meets"]), JSON
    ),
)
def test_no_value_in_an_optional_field_loses_a_plan_or_a_vote(fields, step_fields):
    plan = read(fields | {"steps": [{"id": 1, "title": "Book", **step_fields}]})
    assert plan.steps[0].title == "Book" and type(plan).model_validate_json(plan.model_dump_json()) == plan
    assert vote(fields | {"choice": 2}).proposal_id == "b"
