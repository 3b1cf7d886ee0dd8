"""The grid of rounds by proposers, and how the plans converge."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from slow_thinker.models.call import Call
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.lineage.changes import Changes, compare
from slow_thinker.protocol.lineage.matching import Matcher


@dataclass(frozen=True)
class Card:
    """What one slot did in one round."""

    round: int
    slot: int
    calls: list[Call]
    proposal: Proposal | None
    before: Proposal | None  # The slot's latest earlier proposal.
    changes: Changes | None
    joined: int | None  # For a late proposal, the later round that it was counted in.
    busy: bool  # Not asked, as its call of an earlier round was still in flight.
    label: str  # The heading of its row.


@dataclass(frozen=True)
class Agreement:
    """How far one round's plans overlap, from 0 to 1."""

    round: int
    mean: float
    by_slot: dict[int, float]  # Each plan's mean overlap with the others.


def grid(run: RunRecord, matcher: Matcher) -> list[list[Card]]:
    calls = defaultdict(list)
    for call in sorted(run.calls, key=lambda call: (call.started_at, call.attempt)):
        if call.stage in ("propose", "rewrite"):
            calls[call.round, call.slot].append(call)
    proposals = {(proposal.round, proposal.slot): proposal for proposal in run.proposals}
    first_stood = {each: ended.number for ended in reversed(run.rounds) for each in ended.proposal_ids}
    late = {(ended.number + 1, slot) for ended in run.rounds for slot in ended.late_slots}
    by_id = {proposal.id: proposal for proposal in run.proposals}
    rewritten_in = {call.round for call in run.calls if call.stage == "rewrite"}
    latest: dict[int, Proposal] = {}

    def card(number: int, slot: int) -> Card:
        proposal, before = proposals.get((number, slot)), latest.get(slot)
        if proposal and proposal.rewrites:  # A first draft may have won, though its slot wrote again.
            before = by_id.get(proposal.rewrites, before)
        stood = first_stood.get(proposal.id, number) if proposal else number
        if proposal:
            latest[slot] = proposal
        return Card(
            round=number,
            slot=slot,
            calls=calls.get((number, slot), []),
            proposal=proposal,
            before=before,
            changes=compare(before, proposal, matcher) if before and proposal else None,
            joined=stood if stood > number else None,
            busy=(number, slot) in late,
            label="Final rewrite" if number in rewritten_in else f"Round {number}",
        )

    begun = {number for number, _ in [*calls, *proposals]} | {ended.number for ended in run.rounds}
    slots = range(1, run.config.num_proposers + 1)
    return [[card(number, slot) for slot in slots] for number in sorted(begun)]


def convergence(run: RunRecord, matcher: Matcher) -> list[Agreement]:
    """One entry for each round that ended with two plans or more."""
    found = []
    for ended in run.rounds:
        plans = [proposal for proposal in run.proposals if proposal.id in ended.proposal_ids]
        if len(plans) > 1:
            rows = enumerate(matcher.overlaps(plans))
            by_slot = {plans[at].slot: fmean(row[:at] + row[at + 1 :]) for at, row in rows}
            found.append(Agreement(ended.number, fmean(by_slot.values()), by_slot))
    return found


def stopped_early(run: RunRecord) -> bool:
    voted = run.plan is not None or any(call.stage == "vote" for call in run.calls)
    return voted and run.config.stop_when_stable and 0 < len(run.rounds) <= run.config.refinement_rounds
