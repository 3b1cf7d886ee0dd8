"""One proposer's call, for a first draft or a refinement, and the checker's verdict on it."""

from typing import Any

from slow_thinker.assessment.checker import check
from slow_thinker.models.errors import TransientFailure
from slow_thinker.models.proposal import Proposal
from slow_thinker.protocol import labels
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.proposing import ask_proposer
from slow_thinker.runtime.rounds import OpenRound
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


def _name(parameters: dict[str, Any]) -> str:
    name = labels.call_name("propose", parameters["current"].number, parameters["slot"])
    return f"{name}{parameters['run'].suffix}"


@stage(RETRY, _name)
def propose(slot: int, run: Session, current: OpenRound) -> Proposal:
    proposal = ask_proposer(run, slot, current)
    check(run, proposal)
    return proposal
