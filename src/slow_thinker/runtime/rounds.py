"""A round in progress: who writes in it, and when it may end."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice

from prefect.futures import PrefectFuture, as_completed, wait

from slow_thinker.models.proposal import Proposal
from slow_thinker.protocol.rounds import may_leave_straggler, turn_order
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.task_runs import answers

InFlight = dict[int, PrefectFuture[Proposal]]  # By slot.


class RoundResult:
    """What a round hands to the next. Not a dataclass: Prefect would find the futures in `late` and wait for them."""

    def __init__(self, number: int, proposals: list[Proposal], late: InFlight, is_last: bool) -> None:
        self.number = number
        self.proposals = proposals
        self.late = late
        self.is_last = is_last


class OpenRound:
    """The round in progress, which follows the `earlier` ones."""

    def __init__(self, run: Session, earlier: Sequence[RoundResult]) -> None:
        self._run = run
        self._carried = earlier[-1].late if earlier else {}
        self._began = time.monotonic()
        self.number = len(earlier)
        self.plans = earlier[-1].proposals if earlier else []  # What its writers read.
        self._waiting = [slot for slot in turn_order(run.config, self.number) if slot not in self._carried]
        self._writers: list[int] = []
        self.proposals: list[Proposal] = []
        self.late: InFlight = {}
        self.ended_calls: list[PrefectFuture[Proposal]] = []

    def next_writers(self) -> list[int]:
        """The slots whose turn it is. If none of them gives a valid plan, the next ones stand in."""
        if self.proposals:
            return []
        self._run.stop_if_unanswered(
            self._run.asker.calls_of("propose", self.number) if self._writers else []
        )
        count = self._run.config.writers_in(self.number)
        self._writers, self._waiting = sorted(self._waiting[:count]), self._waiting[count:]
        return self._writers

    def collect(self, futures: Iterable[PrefectFuture[Proposal]]) -> None:
        """Wait for the writers' calls and those carried over from the previous round, except for a straggler."""
        calls = self._carried | dict(zip(self._writers, self._run.task_runs.add(futures), strict=True))
        self.late = self._stragglers(calls)
        self._carried = {}
        self.ended_calls += [calls[slot] for slot in sorted(calls) if slot not in self.late]
        self.proposals = answers(self.ended_calls)

    def _stragglers(self, calls: InFlight) -> InFlight:
        """The slow call, if any, that this round stops waiting for and carries over to the next."""
        config = self._run.config
        for stored in self._run.stored.rounds:
            if stored.number == self.number:  # A resumed round ends as it did before.
                return {slot: calls[slot] for slot in stored.late_slots}
        if config.straggler_grace is None:
            return {}
        futures = list(calls.values())
        all_but_one = list(islice(as_completed(futures), len(futures) - 1))
        if not may_leave_straggler(config, self.number, self.plans, answers(all_but_one)):
            return {}
        running = wait(futures, timeout=(time.monotonic() - self._began) * config.straggler_grace).not_done
        return {slot: call for slot, call in calls.items() if call in running}
