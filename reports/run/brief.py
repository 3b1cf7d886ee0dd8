"""What a reader must know about the selected plan, drawn from the record alone. Every view opens with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels
from slow_thinker.protocol.plan_checks import plan_faults, steps_meeting
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.run import justifications
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.like_points import Point, group
from slow_thinker.reports.run.mentions import ById, Mention, mentions, shown_for

_SUMMARY_SENTENCES = 3
_OBJECTIONS = 4
_DIFFERENCES = 3
_OUTCOMES = {
    "fixed": "Fixed, says the rewrite",
    "declined": "Remains, says the rewrite",
    "unanswered": "The rewrite doesn't answer this, so it may remain",
}


@dataclass(frozen=True)
class Said:
    """A model's own words. Show them through `mentions`, with `shown`."""

    text: str
    shown: list[str]
    by: str  # Such as "V2" or "P1".


@dataclass(frozen=True)
class Doubt:
    """A proposer's claim that the task's premise is wrong."""

    said: Said
    source: str  # In words: who has it, and whether the plan's author does.
    author_shares: bool


@dataclass(frozen=True)
class Objection:
    fault: Said  # The most typical wording.
    fix: Said | None
    steps: list[int]  # Numbers in the plan that was voted on.
    voters: list[str]
    readers: int  # Valid voters who were shown the plan.
    wordings: list[tuple[Said, Said | None]]  # Every voter's fault and fix, `fault` first.
    is_quoted: bool  # Picked out of justifications by their wording, as these voters listed no flaws.
    # What a final rewrite says of it, which nobody has checked. None if there was no rewrite.
    outcome: Literal["fixed", "declined", "unanswered"] | None = None
    answer: Said | None = None

    @property
    def status(self) -> str:
        return _OUTCOMES[self.outcome] if self.outcome else ""

    @property
    def count(self) -> str:
        return f"{len(self.voters)} of {counted(self.readers, 'voter')}"


@dataclass(frozen=True)
class Constraint:
    number: int
    text: str
    steps: list[int]
    how: str
    shown: list[str]  # For the mentions in `how`.
    is_stated: bool  # False if the plan says nothing on any constraint.

    @property
    def status(self) -> str:
        if self.steps:
            return steps_in_words(self.steps).capitalize()
        return "No step claims to meet it" if self.is_stated else "The plan doesn't say which steps meet it"


@dataclass(frozen=True)
class Brief:
    """The fields from `doubts` on are in the order in which views show them."""

    delivered: Proposal  # The summary, checks, questions and constraints are this plan's.
    voted_on: Proposal  # `case_for` and the objections are about this one.
    doubts: list[Doubt]
    summary: Said | None
    case_for: Said | None
    objections: list[Objection]  # The top few: raised by the most voters, with fixed ones last.
    further_objections: list[Objection]  # The rest, for a view with room.
    checks: list[str]  # What the program and the case's checker found.
    differences: list[Said]
    questions: list[Said]
    constraints: list[Constraint]
    has_won: bool  # The voters chose `voted_on` over another plan.


def brief(run: RunRecord, finalist: Proposal | None = None) -> Brief | None:
    """The brief of `finalist` if given, else of the selected plan. None if no plan was selected."""
    candidates = Candidates(run)
    delivered = finalist or candidates.delivered
    voted_on = finalist or candidates.winner
    if run.plan is None or delivered is None or voted_on is None:
        return None
    by_id = candidates.by_id
    # Voters saw one of several identical finalists.
    voted_on = by_id.get(run.plan.merged.get(voted_on.id, ""), voted_on)
    background = [f"{step.title} {step.description}" for step in voted_on.steps]
    objections = _objections(run.votes, voted_on, by_id, background)
    if delivered.rewrites:
        answered = (_with_answer(each, delivered) for each in objections)
        objections = sorted(answered, key=lambda each: each.outcome == "fixed")
    summary = "".join(justifications.sentences(delivered.summary)[:_SUMMARY_SENTENCES]) or delivered.summary
    return Brief(
        delivered=delivered,
        voted_on=voted_on,
        doubts=_doubts(run.proposals, delivered if delivered.rewrites else finalist or voted_on, background),
        summary=_by_proposer(delivered, summary.strip()) if summary.strip() else None,
        case_for=_case_for(run.votes, voted_on.id, by_id),
        objections=objections[:_OBJECTIONS],
        further_objections=objections[_OBJECTIONS:],
        checks=_checks(run, delivered),
        differences=_differences(run.votes, background),
        questions=[_by_proposer(delivered, each) for each in delivered.questions],
        constraints=_constraints(delivered, run.prompt.constraints),
        has_won=(run.plan.proposal_id, run.plan.decided_by) == (voted_on.id, "votes")
        and len(run.plan.tally) != 1,
    )


def steps_in_words(numbers: Sequence[int]) -> str:
    return f"step{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"


def _by_proposer(proposal: Proposal, text: str) -> Said:
    return Said(text, shown_for(text, proposal), labels.agent(proposal.slot))


def _by_voter(vote: Vote, text: str) -> Said:
    return Said(text, vote.shown, labels.voter(vote.slot))


def _doubts(proposals: Sequence[Proposal], plan: Proposal, background: list[str]) -> list[Doubt]:
    """Each proposer's latest doubt, or the one in the plan itself."""
    latest = {each.slot: each for each in [*proposals, plan] if each.wrong_premise}
    doubting = sorted(latest.values(), key=lambda each: (each is not plan, each.slot))
    last_round = {each.slot: each.round for each in proposals}
    found = []
    for members in group([Point(each.slot, each.wrong_premise or "") for each in doubting], background):
        holders = [doubting[index] for index in sorted(members)]
        names = ", ".join(
            labels.agent(each.slot)
            + (f" in round {each.round}" if each.round < last_round[each.slot] else "")
            for each in holders
        )
        if holders[0] is plan:
            stance = "this plan's author shares it"
        elif plan.wrong_premise:
            stance = "this plan's author has a doubt too"
        else:
            stance = "this plan's author raises no doubt in it"
        said = Said(holders[0].wrong_premise or "", holders[0].shown, labels.agent(holders[0].slot))
        found.append(Doubt(said, f"{names}; {stance}", holders[0] is plan))
    return found


def _case_for(votes: Sequence[Vote], plan_id: str, by_id: ById) -> Said | None:
    """`case_for` is about a voter's first choice, so a voter who merely approved the plan can't supply it."""
    cases = []
    for vote in votes:
        text = "".join(justifications.sentences(vote.case_for)).strip()
        named = [each.proposal.id for each in mentions(text, vote.shown, by_id) if isinstance(each, Mention)]
        if text and vote.proposal_id == plan_id and (not named or plan_id in named):
            cases.append((set(named) - {plan_id}, _by_voter(vote, text)))
    if cases:
        return min(cases, key=lambda case: len(case[0]))[1]
    backers = [vote for vote in votes if plan_id in (vote.approved or [vote.proposal_id])]
    quotes = [_by_voter(vote, justifications.praise(vote, plan_id, by_id)) for vote in backers]
    return max((each for each in quotes if each.text), key=lambda each: len(each.text), default=None)


def _objections(votes: Sequence[Vote], plan: Proposal, by_id: ById, background: list[str]) -> list[Objection]:
    readers = {vote.slot: vote for vote in votes if plan.id in vote.shown}
    ranked: list[tuple[int, Point]] = []
    for vote in readers.values():
        own = [
            Point(vote.slot, flaw.fault, flaw.fix, frozenset(flaw.steps))
            for flaw in vote.flaws
            if flaw.proposal_id == plan.id
        ]
        if not vote.flaws:
            quoted = justifications.reservations(vote, plan.id, by_id)
            own = [Point(vote.slot, each.text, each.fix, is_quote=True) for each in quoted]
        ranked += enumerate(own)
    # Voters list the worst first, so each one's first point comes before anyone's second.
    points = [point for _, point in sorted(ranked, key=lambda each: each[0])]
    found = []
    for members in group(points, background):
        alike = [points[index] for index in members]
        wordings = [
            (
                _by_voter(readers[each.author], each.text),
                _by_voter(readers[each.author], each.remedy) if each.remedy else None,
            )
            for each in alike
        ]
        slots = sorted({each.author for each in alike})
        found.append(
            Objection(
                fault=wordings[0][0],
                fix=next((fix for _, fix in wordings if fix), None),
                steps=sorted(next((each.steps for each in alike if each.steps), ())),
                voters=[labels.voter(slot) for slot in slots],
                readers=len(readers),
                wordings=wordings,
                is_quoted=any(each.is_quote for each in alike),
            )
        )
    return found


def _with_answer(objection: Objection, rewrite: Proposal) -> Objection:
    """It counts as fixed only if the rewrite says so of every voter's wording."""
    given = {(labels.voter(each.voter), each.fault): each for each in rewrite.flaw_answers}
    answers = [given.get((fault.by, fault.text)) for fault, _ in objection.wordings]
    declined = next((each for each in answers if each and not each.fixed), None)
    answer = declined or (answers[0] if all(answers) else None)
    if answer is None:
        return replace(objection, outcome="unanswered")
    said = Said(answer.note, rewrite.shown, labels.agent(rewrite.slot)) if answer.note else None
    return replace(objection, outcome="declined" if declined else "fixed", answer=said)


def _checks(run: RunRecord, plan: Proposal) -> list[str]:
    """Leaves out unclaimed constraints, which the constraints section already reports."""
    scores = (s for s in run.scores if (s.evaluator, s.proposal_id) == (run.config.checker, plan.id))
    return [*plan_faults(plan, []), *(finding for score in scores for finding in score.findings)]


def _differences(votes: Sequence[Vote], background: list[str]) -> list[Said]:
    said = [(vote, text) for vote in votes for text in vote.differences]
    groups = group([Point(vote.slot, text) for vote, text in said], background)
    return [_by_voter(*said[members[0]]) for members in groups[:_DIFFERENCES]]


def _constraints(plan: Proposal, texts: Sequence[str]) -> list[Constraint]:
    found = []
    for number, text in enumerate(texts, 1):
        how = " ".join(each.how for each in plan.constraints_met or [] if each.constraint == number).strip()
        steps = [step.number for step in steps_meeting(plan, number)]
        found.append(
            Constraint(number, text, steps, how, shown_for(how, plan), plan.constraints_met is not None)
        )
    return found
