"""How a reply is asked for: its JSON Schema, and its instructions and example in the prompt."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from slow_thinker.models.config import VotingRule
from slow_thinker.models.replies import PlanReply, RewriteReply, Small, StepReply, VoteReply
from slow_thinker.protocol.replies.fields import bare
from slow_thinker.protocol.replies.schemas import (
    TEXT,
    Schema,
    list_of,
    object_of,
    place_among,
    sentence_up_to,
    text_up_to,
)

BALLOT_KEYS: dict[VotingRule, str] = {
    "plurality": "choice",
    "borda": "ranking",
    "condorcet": "ranking",
    "approval": "approved",
}
SMALL_MODEL_STEPS = range(3, 6)
SMALL_MODEL_CONSTRAINTS = 7
QUOTED_CONSTRAINT_CHARS = 120
_INTEGER: Schema = {"type": "integer"}


@dataclass(frozen=True)
class ReplyFormat:
    schema: Schema
    example: str
    guide: dict[str, str]  # What to write in each field that needs saying.


def proposal_format(
    constraints: Sequence[str], *, small: bool, refining: bool = False, has_flaws: bool = False
) -> ReplyFormat:
    if small:
        return _small_proposal_format(constraints)
    left_out = ["continues"] * (not refining) + ["constraints_met"] * (not constraints)
    return _format(RewriteReply if has_flaws else PlanReply, left_out)


def vote_format(rule: VotingRule, count: int, *, small: bool) -> ReplyFormat:
    key, place = BALLOT_KEYS[rule], place_among(count)
    bounds = {"minItems": 1 if rule == "approval" else count, "maxItems": count} if small else {}
    ballot = {key: place if key == "choice" else list_of(place, **bounds)}
    own = _small_format(VoteReply) if small else _format(VoteReply, ["differences"] * (count == 1))
    # The choice follows the reasons for it, and comes before what is said of the chosen plan.
    fields = list(own.schema["properties"].items())
    at = [name for name, _ in fields].index("justification") + 1
    placeholder = "<number>" if key == "choice" else "[<numbers>]"
    example = own.example.replace('"justification": "..."', f'"justification": "...", "{key}": {placeholder}')
    return ReplyFormat(object_of(**dict(fields[:at]), **ballot, **dict(fields[at:])), example, own.guide)


def _format(model: type[BaseModel], left_out: Collection[str]) -> ReplyFormat:
    guide: dict[str, str] = {}

    def describe(annotation: Any) -> tuple[Schema, Any]:
        """A type's schema, and an example of it."""
        kind = bare(annotation)
        if get_origin(kind) is Literal:
            return {"type": "string", "enum": list(get_args(kind))}, " | ".join(get_args(kind))
        if get_origin(kind) is list:
            schema, example = describe(get_args(kind)[0])
            return list_of(schema), [example]
        if kind is bool:
            return {"type": "boolean"}, True
        if kind in (str, int):
            schema, example = (TEXT, "...") if kind is str else (_INTEGER, 1)
            return {"anyOf": [schema, {"type": "null"}]} if NoneType in get_args(
                annotation
            ) else schema, example
        schemas, examples = {}, {}
        for name, field in _fields(kind).items():
            if name not in left_out:
                guide.update({name: field.description} if field.description else {})
                schemas[name], example = describe(field.annotation)
                examples[name] = field.examples[0] if field.examples else example
        return object_of(**schemas), examples

    schema, example = describe(model)
    return ReplyFormat(schema, json.dumps(example), guide)


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {name: model.model_fields[name] for name in (*getattr(model, "first", ()), *model.model_fields)}


def _small_format(model: type[BaseModel]) -> ReplyFormat:
    schemas, examples = {}, {}
    for name, field in _fields(model).items():
        for bound in (each for each in field.metadata if isinstance(each, Small)):
            text = (sentence_up_to if bound.one_sentence else text_up_to)(bound.characters)
            is_list = get_origin(field.annotation) is list
            schemas[name] = list_of(text, minItems=1, maxItems=bound.items) if is_list else text
            examples[name] = ["..."] if is_list else "..."
    return ReplyFormat(object_of(**schemas), json.dumps(examples), {})


def _small_proposal_format(constraints: Sequence[str]) -> ReplyFormat:
    """A small model ignores constraints unless it must copy each one just before the step that answers it."""
    answered = [each[:QUOTED_CONSTRAINT_CHARS] for each in constraints[:SMALL_MODEL_CONSTRAINTS]]
    fewest = max(SMALL_MODEL_STEPS.start, len(answered) + 1)
    lengths = range(fewest, max(SMALL_MODEL_STEPS.stop, fewest + 1))
    plan, text = _small_format(PlanReply), _small_format(StepReply)
    steps = {}
    for number in range(1, lengths.stop):
        meets = {"meets": {"const": answered[number - 2]}} if 2 <= number < len(answered) + 2 else {}
        # It makes steps depend on themselves unless each may name only earlier ones.
        earlier = (
            list_of(place_among(number - 1), maxItems=min(number - 1, 3)) if number > 1 else {"const": []}
        )
        steps[f"step{number}"] = object_of(
            id={"const": number}, **meets, **text.schema["properties"], depends_on=earlier
        )
    in_order = [{"$ref": f"#/$defs/{name}"} for name in steps]
    lists = [{"type": "array", "prefixItems": in_order[:n], "minItems": n, "maxItems": n} for n in lengths]
    written = json.loads(text.example)
    second = {"id": 2, **({"meets": "..."} if answered else {}), **written, "depends_on": [1]}
    fields, example = plan.schema["properties"], json.loads(plan.example)
    return ReplyFormat(
        object_of(summary=fields.pop("summary"), steps={"anyOf": lists}, **fields) | {"$defs": steps},
        json.dumps({"summary": "...", "steps": [{"id": 1, **written, "depends_on": []}, second]} | example),
        {},
    )
