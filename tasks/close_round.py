"""Closing a round: store which proposals it brought, and hand them on."""

from slow_thinker.models.errors import RunFailed
from slow_thinker.models.proposal import Proposal, Round
from slow_thinker.protocol import labels
from slow_thinker.protocol.rounds import is_stable
from slow_thinker.runtime.rounds import InFlight, OpenRound, RoundResult
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.store.database import StoreBusy
from slow_thinker.studies.equal_cost import has_matched_panel

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "close r{current.number}{run.suffix}")
def close_round(run: Session, current: OpenRound) -> RoundResult:
    number, proposals, late = current.number, current.proposals, current.late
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
        # A resume has brought a plan that this round lacked. Later calls never saw it, so they are made again.
        run.rewind(number)
    run.save(ended)
    is_last = (
        number == run.config.refinement_rounds
        or (not late and is_stable(run.config, current.plans, proposals))
        or has_matched_panel(run, number)
    )
    return RoundResult(number, proposals, late, is_last)


def _stop_for_outages(run: Session, number: int, proposals: list[Proposal], late: InFlight) -> None:
    """Earlier rounds count too, as a straggler's call belongs to the round in which it began."""
    calls = (call for each in range(number + 1) for call in run.asker.calls_of("propose", each))
    run.stop_if_unanswered(call for call in calls if call.slot not in late)
    if any((check := run.checks.get(each.id)) and check.value is None for each in proposals):
        run.stop_if_unjudged()
