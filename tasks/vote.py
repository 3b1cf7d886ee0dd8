"""Voting: one voter, in a fresh call, chooses among the finalists."""

from typing import Any

from slow_thinker.models.errors import TransientFailure
from slow_thinker.models.proposal import Vote
from slow_thinker.protocol import labels
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.protocol.replies.answers import read_vote
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.poll import Poll
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


def _name(parameters: dict[str, Any]) -> str:
    return f"{labels.call_name('vote', 0, parameters['slot'])}{parameters['run'].suffix}"


@stage(RETRY, _name)
def vote(slot: int, run: Session, poll: Poll) -> Vote:
    shown = poll.shown_to(slot)
    shown_ids = [each.id for each in shown]

    def read(reply: str, call_id: str) -> Vote:
        return read_vote(reply, slot=slot, call_id=call_id, shown=shown_ids, rule=run.config.voting_rule)

    llm, question = run.config.voter_llm(slot), run.prompter.ballot(slot, shown)
    return run.asker.ask(
        CallSpec("vote", poll.round_number, slot, llm, question, read, part=poll.wave, shown=shown_ids)
    )
