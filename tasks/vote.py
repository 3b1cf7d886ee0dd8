"""Voting: each voter, in a fresh call, chooses among the finalists."""

from typing import Any

from prefect import unmapped

from slow_thinker.models.proposal import Vote
from slow_thinker.protocol import ballots, labels
from slow_thinker.protocol.ballots import Ballot
from slow_thinker.protocol.replies.answers import read_vote
from slow_thinker.protocol.selection import next_voters
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.session import Session, answers
from slow_thinker.runtime.stages import MODEL_CALL, stage
from slow_thinker.tasks.close_round import RoundResult


class Poll:
    """The ballot and the valid votes on it. Not a dataclass, which Prefect would walk for every task run."""

    def __init__(self, ballot: Ballot, rounds: list[RoundResult]) -> None:
        self.ballot = ballot
        self.round_number = rounds[-1].number
        self.authors = {each.id: each.slot for ended in rounds for each in ended.proposals}
        self.asked = 0
        self.votes: list[Vote] = []
        self.task_runs: list[Any] = []


def hold_vote(run: Session, rounds: list[RoundResult]) -> Poll:
    verdicts = {proposal_id: check.passed for proposal_id, check in run.checks.items()}
    first_drafts = [each for ended in rounds for each in ended.proposals if each.round == 0]
    poll = Poll(ballots.draw_up(run.config, rounds[-1].proposals, first_drafts, verdicts), rounds)
    upstream: list[Any] = [rounds[-1]]
    wave = 0
    while slots := _due(run, poll):
        asked = run.watch(vote.map(slots, unmapped(run), unmapped(poll), unmapped(wave), wait_for=upstream))
        poll.votes += answers(asked)
        run.stop_if_unanswered(run.asker.calls_of("vote", poll.round_number))
        poll.task_runs += asked
        poll.asked += len(slots)
        wave += 1
    return poll


def _due(run: Session, poll: Poll) -> list[int]:
    """On a resume, a stored vote counts even if it is no longer needed."""
    last_stored = max((each.slot for each in run.stored.votes), default=0)
    needed = next_voters(run.config, poll.ballot, poll.asked, poll.votes)
    return needed or list(range(poll.asked + 1, last_stored + 1))


def _name(parameters: dict[str, Any]) -> str:
    return f"{labels.call_name('vote', 0, parameters['slot'])}{parameters['run'].suffix}"


@stage(MODEL_CALL, _name)
def vote(slot: int, run: Session, poll: Poll, wave: int) -> Vote:
    if stored := next((each for each in run.stored.votes if each.slot == slot), None):
        return stored
    twins = [twin for own, twin in poll.ballot.merged.items() if poll.authors[own] == slot]
    shown = ballots.voter_order(run.config, run.stored.seed, poll.ballot.candidates, slot, twins)
    shown_ids = [each.id for each in shown]

    def read(reply: str, call_id: str) -> Vote:
        return read_vote(reply, slot=slot, call_id=call_id, shown=shown_ids, rule=run.config.voting_rule)

    llm, question = run.config.llm_for(slot), run.prompter.ballot(slot, shown)
    return run.asker.ask(
        CallSpec("vote", poll.round_number, slot, llm, question, read, part=wave, shown=shown_ids)
    )
