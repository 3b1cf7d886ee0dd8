"""Turning a model's reply into a proposal or a vote."""

import re
from collections.abc import Sequence
from typing import Any

from slow_thinker.models.config import VotingRule
from slow_thinker.models.proposal import Flaw, FlawAnswer, Proposal, Vote
from slow_thinker.models.replies import FlawAnswerText, FlawText, PlanText, VoteText
from slow_thinker.protocol.replies.constraint_claims import claims
from slow_thinker.protocol.replies.extraction import Unreadable, read_object, respelled, spelling
from slow_thinker.protocol.replies.fields import read_items, read_known_fields
from slow_thinker.protocol.replies.formats import BALLOT_KEYS
from slow_thinker.protocol.replies.json_spans import quoted
from slow_thinker.protocol.replies.step_dependencies import as_list
from slow_thinker.protocol.replies.step_outline import looks_like_a_step, whole_number
from slow_thinker.protocol.replies.step_reading import read_steps

# A phase may have its own summary or risks, but not these.
_PLAN_KEYS = {"reasoning", "successmetrics", "estimatedcomplexity"}
_STEP_LISTS = ("phases", "stages", "tasks", "plan")
# Not "P2" or "B": those are authors' labels, which need not match places on a ballot.
_PLACE = re.compile(r"(?:(?:proposal|plan|option|candidate|choice)[ _-]?)?(?:#|no\. ?|number )?([0-9]{1,9})")


def read_proposal(
    content: str,
    *,
    slot: int,
    round_number: int,
    call_id: str,
    shown: Sequence[Proposal],
    constraints: Sequence[str] = (),
    flaws: Sequence[tuple[Vote, Flaw]] = (),
) -> Proposal:
    """Only `steps` is essential. `flaws` are those that a final rewrite was asked to answer."""
    answer, notes = read_object(content, {"steps"}, _plan_without_steps)
    entries, steps = read_steps(answer["steps"], shown, notes)
    answer = respelled(answer, {"constraintsmet": "constraints_met", "flawanswers": "flaw_answers"})
    answer["constraints_met"] = claims(answer.get("constraints_met"), entries, steps, constraints)
    return Proposal(
        slot=slot,
        round=round_number,
        call_id=call_id,
        shown=[each.id for each in shown],
        steps=steps,
        flaw_answers=_flaw_answers(answer.get("flaw_answers"), flaws, notes),
        **read_known_fields(PlanText, answer, notes),
        notes=list(dict.fromkeys(notes)),
    )


def _flaw_answers(given: object, flaws: Sequence[tuple[Vote, Flaw]], notes: list[str]) -> list[FlawAnswer]:
    """A flaw that gets no answer has none here, and so counts as remaining."""
    said = {each["flaw"]: each for each in read_items(FlawAnswerText, given, notes)} if flaws else {}
    return [
        FlawAnswer(voter=vote.slot, fault=flaw.fault, **said[number])
        for number, (vote, flaw) in enumerate(flaws, 1)
        if number in said
    ]


def _plan_without_steps(value: object) -> tuple[dict[str, Any], str] | None:
    """A plan that is a bare list of steps, or that has another name for them."""
    if isinstance(value, list) and value and looks_like_a_step(value[0]):
        keys = {spelling(key) for each in value if isinstance(each, dict) for key in each}
        # Items that have steps of their own are phases, unless they are whole plans.
        are_plans = "steps" in keys and (
            not keys.isdisjoint(_PLAN_KEYS) or (len(value) == 1 and keys.isdisjoint(("id", "phase")))
        )
        return None if are_plans else ({"steps": value}, "Read a bare list as the plan's steps.")
    if isinstance(value, dict) and "steps" not in map(spelling, value):
        lists = [key for key in value if spelling(key) in _STEP_LISTS and isinstance(value[key], list)]
        if len(lists) == 1 and any(map(looks_like_a_step, value[lists[0]])):
            return value | {"steps": value[lists[0]]}, f"Read {quoted(lists[0])} as the plan's steps."
    return None


def read_vote(content: str, *, slot: int, call_id: str, shown: list[str], rule: VotingRule) -> Vote:
    """Only the rule's own field counts, whatever the justification says."""
    key = BALLOT_KEYS[rule]
    answer, notes = read_object(content, {key})
    given = answer[key]
    if key == "choice":
        places = [read_place(given, len(shown))]
    elif key == "ranking":
        places = read_ranking(given, len(shown))
    else:
        places = list(dict.fromkeys(read_place(each, len(shown)) for each in as_list(given)))
        if not places:
            raise Unreadable('"approved" is empty. Approve at least one proposal.')
    read = places[0] if key == "choice" else places
    if given != read:
        notes.append(f"Read {quoted(given)} as {read}.")
    named = [shown[place - 1] for place in places]
    return Vote(
        slot=slot,
        call_id=call_id,
        shown=shown,
        proposal_id=named[0],
        ranking=named if key == "ranking" else None,
        approved=named if key == "approved" else None,
        flaws=_flaws(respelled(answer, {"flaws": "flaws"}).get("flaws"), shown, notes),
        **read_known_fields(VoteText, answer, notes),
        notes=notes,
    )


def _flaws(given: object, shown: list[str], notes: list[str]) -> list[Flaw]:
    flaws = []
    for fields in read_items(FlawText, given, notes):
        if 1 <= fields["proposal"] <= len(shown):
            flaws.append(Flaw(proposal_id=shown[fields["proposal"] - 1], **fields))
        else:
            notes.append(f"Left out a flaw of proposal {fields['proposal']}, which is not on the ballot.")
    return flaws


def read_place(value: object, count: int) -> int:
    """One of `count` places, counted from 1."""
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(only, str) and (
        match := _PLACE.fullmatch(only.lower().lstrip(" \n*_`[(").rstrip(" \n*_`])."))
    ):
        only = match[1]
    place = whole_number(only)
    if place is None or not 1 <= place <= count:
        raise Unreadable(f"{quoted(value)} names no single proposal. Give one number from 1 to {count}.")
    return place


def read_ranking(value: object, count: int) -> list[int]:
    """All `count` places, each once, best first."""
    given = as_list(value.replace(">", ",") if isinstance(value, str) else value)
    places = [read_place(each, count) for each in given]
    if len(places) != count or len(set(places)) != count:
        raise Unreadable(f"The ranking {quoted(value)} should hold each number from 1 to {count} once.")
    return places
