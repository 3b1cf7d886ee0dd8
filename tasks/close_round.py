"""A round: every free slot is asked at once, and the valid proposals are handed on."""

import time
from typing import Any

from prefect import allow_failure, unmapped
from prefect.futures import PrefectFuture

from slow_thinker.models.errors import RunFailed
from slow_thinker.models.proposal import Proposal, Round
from slow_thinker.protocol import labels
from slow_thinker.protocol.rounds import is_stable, may_leave_straggler
from slow_thinker.runtime.session import Session, answers, wait_for
from slow_thinker.runtime.stages import STORE_WRITE, opaque, stage
from slow_thinker.tasks.propose import RoundInput, propose

InFlight = dict[int, PrefectFuture[Proposal]]


class RoundResult:
    """Not a dataclass, which Prefect would walk for every task run."""

    def __init__(self, number: int, proposals: list[Proposal], late: InFlight, is_last: bool) -> None:
        self.number = number
        self.proposals = proposals
        self.late = late
        self.is_last = is_last


def hold_round(run: Session, previous: RoundResult | None) -> RoundResult:
    given = RoundInput(previous.number + 1, previous.proposals) if previous else RoundInput(0, [])
    carried = previous.late if previous else {}
    free = [slot for slot in range(1, run.config.num_proposers + 1) if slot not in carried]
    began = time.monotonic()
    upstream: list[Any] = [previous]  # It has ended; this draws the link in the Prefect UI.
    asked = run.watch(propose.map(free, unmapped(run), unmapped(given), wait_for=upstream))
    calls = carried | dict(zip(free, asked, strict=True))
    late = _stragglers(run, given, calls, began)
    ended = [calls[slot] for slot in sorted(calls) if slot not in late]
    wait_for(ended)
    return close_round(run, given, opaque(answers(ended)), opaque(late), wait_for=[allow_failure(ended)])


def _stragglers(run: Session, given: RoundInput, calls: InFlight, began: float) -> InFlight:
    """Wait until the round may end, and give the call that it leaves behind, if any."""
    for stored in run.stored.rounds:
        if stored.number == given.number:  # A resumed round ends as it did before.
            return {slot: calls[slot] for slot in stored.late_slots}
    if run.config.straggler_grace is None:
        return {}
    running = set(calls.values())
    while len(running) > 1:
        running = wait_for(running, first=True)
    arrived = answers(call for call in calls.values() if call not in running)
    if not may_leave_straggler(run.config, given.number, given.plans, arrived):
        return {}
    running = wait_for(running, timeout=(time.monotonic() - began) * run.config.straggler_grace)
    return {slot: call for slot, call in calls.items() if call in running}


@stage(STORE_WRITE, "close r{given.number}{run.suffix}")
def close_round(run: Session, given: RoundInput, proposals: list[Proposal], late: InFlight) -> RoundResult:
    number = given.number
    _stop_for_outages(run, number, proposals, late)
    if not proposals:
        last_calls = {call.slot: call for call in run.asker.calls_of("propose", number)}
        run.asker.set_aside("propose", number)
        causes = [
            f"{labels.agent(slot)} ({c.model}) {c.outcome}: {c.error}"
            for slot, c in sorted(last_calls.items())
        ]
        raise RunFailed("\n".join([f"Round {number} ended with no valid proposal.", *causes]))
    ended = Round(number=number, proposal_ids=[each.id for each in proposals], late_slots=sorted(late))
    if any(stored.number == number and stored != ended for stored in run.stored.rounds):
        run.rewind(number)  # It had ended without a plan that has now come, and later answers never saw that.
    run.save(ended)
    is_last = number == run.config.refinement_rounds or (
        not late and is_stable(run.config, given.plans, proposals)
    )
    return RoundResult(number, proposals, late, is_last)


def _stop_for_outages(run: Session, number: int, proposals: list[Proposal], late: InFlight) -> None:
    """Earlier rounds count too, as a straggler's call belongs to the round in which it began."""
    calls = (call for each in range(number + 1) for call in run.asker.calls_of("propose", each))
    run.stop_if_unanswered(call for call in calls if call.slot not in late)
    if any((check := run.checks.get(each.id)) and check.value is None for each in proposals):
        run.stop_if_unjudged()
