"""What the analyst and judges answer: each part's schema, and its reader."""

import re
from collections.abc import Iterable
from itertools import permutations
from typing import Any

from slow_thinker.models.assessment import Comment, Comparison, Ranking
from slow_thinker.models.pairwise import PairReading
from slow_thinker.protocol.replies.answers import read_place, read_ranking
from slow_thinker.protocol.replies.extraction import Unreadable, read_object, respelled, spelling
from slow_thinker.protocol.replies.json_spans import quoted
from slow_thinker.protocol.replies.schemas import TEXT, Schema, list_of, object_of, place_among, text_up_to
from slow_thinker.protocol.replies.step_outline import whole_number
from slow_thinker.protocol.replies.text_values import as_text

TOP_MARK = 5
MOST_PLANS_IN_AN_ENUM = 6  # 720 rankings.

Marks = dict[str, dict[str, int]]  # Proposal id -> criterion -> 1 to 5.


def criterion_keys(rubric: Iterable[str]) -> dict[str, str]:
    """Each criterion's key in an answer. Some providers take only plain names in a schema."""
    names = list(rubric)
    if all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) for name in names):
        return {name: name for name in names}
    return {name: f"criterion_{number}" for number, name in enumerate(names, 1)}


def ranking_schema(count: int, rubric: Iterable[str], *, small: bool) -> Schema:
    ranking = list_of(place_among(count))
    if small and count <= MOST_PLANS_IN_AN_ENUM:  # Given a list, a small model names one plan twice.
        ranking = {"enum": [list(order) for order in permutations(range(1, count + 1))]}
    elif small:
        ranking |= {"minItems": count, "maxItems": count}
    answer = object_of(justification=_text(small), scores=_for_each(count, _MARKS), ranking=ranking)
    return answer | _marks_defined(rubric)


def comments_schema(count: int, *, small: bool) -> Schema:
    return object_of(comments=_for_each(count, _text(small)))


def comparison_schema(*, small: bool) -> Schema:
    return object_of(justification=_text(small), better={"type": "integer", "enum": [1, 2, 0]})


def pairwise_schema(*, small: bool) -> Schema:
    faults = list_of(_text(small), maxItems=5) if small else list_of(TEXT)
    return object_of(faults=_for_each(2, faults), **comparison_schema(small=small)["properties"])


def judgement_schema(count: int, rubric: Iterable[str], *, small: bool) -> Schema:
    answer = object_of(comments=_for_each(count, _text(small)), scores=_for_each(count, _MARKS))
    return answer | _marks_defined(rubric)


def read_ranked(content: str, call_id: str, *, slot: int, shown: list[str], rubric: Iterable[str]) -> Ranking:
    answer, _ = read_object(content, {"scores", "ranking"})
    return Ranking(
        slot=slot,
        call_id=call_id,
        shown=shown,
        ranking=[shown[place - 1] for place in read_ranking(answer["ranking"], len(shown))],
        scores=_marks(answer, shown, rubric),
        justification=as_text(answer.get("justification")),
    )


def read_comments(content: str, call_id: str, *, slot: int, shown: list[str]) -> list[Comment]:
    answer, _ = read_object(content, {"comments"})
    return [
        Comment(slot=slot, call_id=call_id, proposal_id=proposal_id, text=text)
        for proposal_id, text in _comments(answer, shown).items()
    ]


def read_comparison(content: str, call_id: str, *, slot: int, shown: list[str]) -> Comparison:
    answer, _ = read_object(content, {"better"})
    neither = whole_number(answer["better"]) == 0
    return Comparison(
        slot=slot,
        call_id=call_id,
        shown=shown,
        preferred_id=None if neither else shown[read_place(answer["better"], len(shown)) - 1],
        justification=as_text(answer.get("justification")),
    )


def read_pair(content: str, call_id: str, *, arm_shown_first: bool) -> PairReading:
    answer, _ = read_object(content, {"faults", "better"})
    shown = ["arm", "against"] if arm_shown_first else ["against", "arm"]
    listed = _by_proposal(answer, "faults", shown)
    if not all(isinstance(each, list) for each in listed.values()):
        raise Unreadable('"faults" should hold a list for each proposal, empty if it has no serious fault.')
    faults = {side: list(filter(None, map(as_text, given))) for side, given in listed.items()}
    neither = whole_number(answer["better"]) == 0
    return PairReading(
        call_id=call_id,
        arm_shown_first=arm_shown_first,
        share=0.5 if neither else float(shown[read_place(answer["better"], 2) - 1] == "arm"),
        faults=faults["arm"],
        against_faults=faults["against"],
        justification=as_text(answer.get("justification")),
    )


def read_judgement(content: str, *, shown: list[str], rubric: Iterable[str]) -> tuple[Marks, dict[str, str]]:
    """The marks, and a comment by proposal id."""
    answer, _ = read_object(content, {"comments", "scores"})
    return _marks(answer, shown, rubric), _comments(answer, shown)


# By reference, as providers cap the number of a schema's properties and enum values.
_MARKS: Schema = {"$ref": "#/$defs/marks"}


def _marks_defined(rubric: Iterable[str]) -> Schema:
    return {
        "$defs": {"marks": object_of(**dict.fromkeys(criterion_keys(rubric).values(), place_among(TOP_MARK)))}
    }


def _text(small: bool) -> Schema:
    return text_up_to(600) if small else TEXT


def _plan_keys(count: int) -> list[str]:
    return [f"proposal_{number}" for number in range(1, count + 1)]


def _for_each(count: int, schema: Schema) -> Schema:
    """An object, not a list, so that no plan can be left out or given twice."""
    return object_of(**dict.fromkeys(_plan_keys(count), schema))


def _by_proposal(answer: dict[str, Any], key: str, shown: list[str]) -> dict[str, Any]:
    keys = _plan_keys(len(shown))
    known = {name: each for number, each in enumerate(keys, 1) for name in (spelling(each), str(number))}
    given = respelled(answer[key], known) if isinstance(answer[key], dict) else {}
    if given.keys() != set(keys):
        raise Unreadable(f'"{key}" should be an object with just these keys: {", ".join(keys)}.')
    return {proposal_id: given[each] for proposal_id, each in zip(shown, keys, strict=True)}


def _marks(answer: dict[str, Any], shown: list[str], rubric: Iterable[str]) -> Marks:
    keys = criterion_keys(rubric)
    return {
        proposal_id: {name: _mark(given, key) for name, key in keys.items()}
        for proposal_id, given in _by_proposal(answer, "scores", shown).items()
    }


def _mark(marks: object, key: str) -> int:
    given = marks.get(key) if isinstance(marks, dict) else None
    mark = whole_number(given)
    if mark is None or not 1 <= mark <= TOP_MARK:
        raise Unreadable(
            f"Each proposal needs a whole mark from 1 to {TOP_MARK} for {quoted(key)}, but one has {quoted(given)}."
        )
    return mark


def _comments(answer: dict[str, Any], shown: list[str]) -> dict[str, str]:
    texts = {key: as_text(given) for key, given in _by_proposal(answer, "comments", shown).items()}
    if not all(texts.values()):
        raise Unreadable('"comments" should hold some text for each proposal.')
    return texts
