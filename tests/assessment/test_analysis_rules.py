import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.assessment import readings as analysis
from slow_thinker.assessment.answers import (
    ranking_schema,
    read_comments,
    read_comparison,
    read_judgement,
    read_ranked,
)
from slow_thinker.assessment.prompts import Assessor
from slow_thinker.models.assessment import Comparison, Ranking
from slow_thinker.models.evaluators import DEFAULT_RUBRIC
from slow_thinker.models.llm_config import DEFAULT_MODEL, LlmConfig
from slow_thinker.protocol.replies.extraction import Unreadable
from tests.support.records import make_run
from tests.support.standin_answers import instance_of

VALID = {
    "justification": "So.",
    "scores": {"proposal_1": {"wit": 1}, "proposal_2": {"wit": 5}},
    "ranking": [2, 1],
}


def ranking(shown, order, slot=1, marks=None):
    scores = {each: {"wit": (marks or {}).get(each, 3)} for each in shown}
    return Ranking(slot=slot, call_id="", shown=[*shown], ranking=[*order], scores=scores, justification="")


def read(answer, shown="ab", rubric=("wit",)):
    return read_ranked(json.dumps(answer), "call", slot=1, shown=[*shown], rubric=rubric)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 8).flatmap(lambda count: st.permutations("abcdefgh"[:count])))
def test_a_taste_for_plans_shows_and_one_for_the_front_of_the_list_cancels(order):
    orders = analysis.both_orders(sorted(order))
    assert list(analysis.places([ranking(shown, order) for shown in orders])) == order
    assert set(analysis.places([ranking(shown, shown) for shown in orders]).values()) == {1}


def test_a_ranking_counts_only_beside_its_reverse():
    pair = [ranking("abc", "abc"), ranking("cba", "bac", marks={"b": 4})]
    assert analysis.places([*pair, ranking("abc", "cba", slot=2)]) == {"a": 1, "b": 1, "c": 3}
    assert analysis.best(pair) == ["b"]
    assert analysis.places(pair[:1]) == {}


@pytest.mark.parametrize(
    ("preferences", "expected"),
    [
        (["ww"], "winner_better"),
        (["dd"], "draft_better"),
        (["wd"], "no_clear_difference"),
        (["w-"], "no_clear_difference"),
        (["--"], "no_clear_difference"),
        (["w"], None),
        (["ww", "dd"], "no_clear_difference"),
        (["ww", "dd", "ww"], "winner_better"),
        (["dd", "w"], "draft_better"),
    ],
)
def test_the_verdict_needs_most_analysts_in_both_orders(preferences, expected):
    comparisons = [
        Comparison(
            slot=slot, call_id="", shown=[*shown], preferred_id=plan.strip("-") or None, justification=""
        )
        for slot, plans in enumerate(preferences, 1)
        for shown, plan in zip(["wd", "dw"], plans, strict=False)
    ]
    assert analysis.verdict(comparisons, "w") == expected


def test_answers_are_read_against_the_order_shown():
    found = read(VALID | {"scores": {"2": {"wit": "5"}, "Proposal 1": {"wit": 1}}}, shown="ba")
    assert (found.ranking, found.scores) == (["a", "b"], {"b": {"wit": 1}, "a": {"wit": 5}})
    preferred = [
        read_comparison(f'{{"better": {n}}}', "", slot=1, shown=["b", "a"]).preferred_id for n in range(3)
    ]
    assert preferred == [None, "b", "a"]
    with pytest.raises(Unreadable):
        read_comments('{"comments": {"proposal_1": " "}}', "", slot=1, shown=["a"])


@pytest.mark.parametrize(
    "change",
    [
        *({"ranking": each} for each in ([1, 1], [1], [1, 3], [1, 2, 2], None)),
        *({"scores": each} for each in ({"proposal_1": {"wit": 1}}, [1, 5], None)),
        *({"scores": VALID["scores"] | {"proposal_2": {"wit": each}}} for each in (0, 6, 2.5, True, None)),
        {"scores": VALID["scores"] | {"proposal_2": 4}},
    ],
)
def test_a_duplicate_a_gap_or_a_mark_off_the_scale_is_invalid(change):
    with pytest.raises(Unreadable):
        read(VALID | change)


@pytest.mark.parametrize("count", range(1, 5))
def test_every_ranking_that_the_embedded_model_can_write_is_valid(count):
    rubric = ["value for money", "Größe"]
    schema = ranking_schema(count, rubric, small=True)
    for order in schema["properties"]["ranking"]["enum"]:
        found = read(instance_of(schema) | {"ranking": order}, "abcd"[:count], rubric)
        assert list(found.scores["a"]) == rubric


def test_long_plans_are_shortened_for_the_analyst_but_split_up_for_a_judge():
    run = make_run(steps=12, words=120)
    assessor = Assessor(run, LlmConfig(model=DEFAULT_MODEL), DEFAULT_RUBRIC, 8192)
    plans = run.proposals[:3]

    assert [len(batch) for batch in assessor.batches(plans)] == [1, 1, 1]
    assert plans[0].steps[0].description in assessor.judgement(plans[:1]).messages[1].content
    assert not assessor.has_shortened
    text = "".join(message.content for message in assessor.ranking(plans).messages)
    assert assessor.has_shortened
    assert len(text) < 8192 * 3 * 0.75
    assert all(step.title in text for plan in plans for step in plan.steps)


def test_the_arms_of_a_study_are_asked_alike():
    classic = make_run()
    lean = classic.model_copy(update={"config": make_run(protocol="lean", prompts={"plans": "Mine."}).config})
    questions = [
        Assessor(run, LlmConfig(model="openai/critic"), DEFAULT_RUBRIC, None).judgement(classic.proposals)
        for run in (classic, lean)
    ]
    assert questions[0] == questions[1]


def test_an_answer_in_the_shape_that_a_prompt_shows_is_read():
    run, shown, rubric = make_run(), ["a", "b"], {"wit": "Is witty.", "due care": "Is careful."}
    assessor, plans = Assessor(run, LlmConfig(model="openai/m"), rubric, None), run.proposals[:2]

    def filled(question):
        return (
            question.messages[-1].content.splitlines()[-1].replace("<mark>", "4").replace("<numbers>", "2, 1")
        )

    marks = {each: dict.fromkeys(rubric, 4) for each in shown}
    ranked = read_ranked(filled(assessor.ranking(plans)), "call", slot=1, shown=shown, rubric=rubric)
    assert (ranked.ranking, ranked.scores) == (["b", "a"], marks)
    assert read_judgement(filled(assessor.judgement(plans)), shown=shown, rubric=rubric)[0] == marks
    assert len(read_comments(filled(assessor.comments(plans)), "call", slot=1, shown=shown)) == 2


def test_comments_and_reasons_given_as_objects_are_kept_as_text():
    said = {"strength": "Quick", "weakness": ["Dear", "Late"]}
    [comment] = read_comments(json.dumps({"comments": {"proposal_1": said}}), "call", slot=1, shown=["a"])
    assert comment.text == read(VALID | {"justification": said}).justification
    assert comment.text == "strength: Quick\nweakness: Dear; Late"
