"""A vote in progress: the ballot, who is asked next, and the valid votes so far."""

from collections.abc import Iterable, Sequence

from prefect.futures import PrefectFuture

from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.protocol import ballots
from slow_thinker.protocol.selection import next_voters
from slow_thinker.runtime.rounds import RoundResult
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.task_runs import answers


class Poll:
    """Voters are asked in waves. There is only one wave, unless `skip_decided_votes` is set."""

    def __init__(self, run: Session, rounds: Sequence[RoundResult]) -> None:
        proposals = [each for ended in rounds for each in ended.proposals]
        first_drafts = [each for each in proposals if each.round == 0]
        verdicts = {proposal_id: check.passed for proposal_id, check in run.checks.items()}
        self._run = run
        self._authors = {each.id: each.slot for each in proposals}
        self.ballot = ballots.draw_up(run.config, rounds[-1].proposals, first_drafts, verdicts)
        self.round_number = rounds[-1].number
        self.wave = 0
        self.calls: list[PrefectFuture[Vote]] = []
        self.votes: list[Vote] = []

    @property
    def asked(self) -> int:
        return len(self.calls)

    def next_voters(self) -> list[int]:
        """On a resume, a stored vote counts even if it is no longer needed."""
        last_stored = max((each.slot for each in self._run.stored.votes), default=0)
        needed = next_voters(self._run.config, self.ballot, self.asked, self.votes)
        return needed or list(range(self.asked + 1, last_stored + 1))

    def shown_to(self, slot: int) -> list[Proposal]:
        twins = [twin for own, twin in self.ballot.merged.items() if self._authors[own] == slot]
        return ballots.voter_order(
            self._run.config, self._run.stored.seed, self.ballot.candidates, slot, twins
        )

    def collect(self, futures: Iterable[PrefectFuture[Vote]]) -> None:
        """Wait for one wave."""
        calls = self._run.task_runs.add(futures)
        self.votes += answers(calls)
        self._run.stop_if_unanswered(self._run.asker.calls_of("vote", self.round_number))
        self.calls += calls
        self.wave += 1
