"""Having a study's pairs judged, as soon as both runs of each have ended."""

import threading
from collections import Counter
from collections.abc import Callable
from functools import partial

from slow_thinker.assessment.pairs import Pair
from slow_thinker.models.errors import BudgetReached, SlowThinkerError
from slow_thinker.runtime.job import without_resuming
from slow_thinker.runtime.orchestration.scopes import task_scope
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.calls import set_aside
from slow_thinker.studies.pairs import Pairing, load_pair
from slow_thinker.studies.scheduling import Work

# Consecutive failures on new pairs that stop the study, keyed by whether the judge has succeeded yet.
_MOST_FAILURES = {False: 3, True: 10}


class PairJudging:
    """`ask` makes a pair's missing calls. With `replace`, stored readings are set aside and made anew."""

    def __init__(self, workspace: Workspace, ask: Callable[[Pair], None], *, replace: bool = False) -> None:
        self._workspace, self._ask, self._replace = workspace, ask, replace
        self._streaks: Counter[str] = Counter()
        self._proven: set[str] = set()
        self._lock = threading.Lock()
        self.budget_stop: BudgetReached | None = None  # A run's own budget, if one left a pair unread.

    def work(self, pairing: Pairing) -> Work:
        return Work(partial(self._judge, pairing), after=frozenset([pairing.run.id, pairing.against.id]))

    def _judge(self, pairing: Pairing) -> None:
        store = self._workspace.store
        pair = load_pair(store, pairing)
        if pair and self._replace:
            with store.writing() as db:
                set_aside(db, (call for slot in pair.orders for call in pair.calls(slot)))
            pair = load_pair(store, pairing)
        if pair is None or not pair.orders:
            return
        is_new = not any(map(pair.calls, pair.orders))
        if pair.unread:
            # The run's budget may have been raised since it ended.
            config = pair.run.config.model_copy(update={"budget_usd": pairing.run.config.budget_usd})
            pair.run = pair.run.model_copy(update={"config": config})
            try:
                with task_scope():
                    self._ask(pair)
            except StudyBudgetReached:
                raise
            except BudgetReached as error:
                self.budget_stop = BudgetReached(f"A pair was left unjudged. {without_resuming(str(error))}")
                return
            pair = load_pair(store, pairing)
        if pair:
            self._stop_if_broken(pair, is_new)

    def _stop_if_broken(self, pair: Pair, is_new: bool) -> None:
        """Only new pairs count. Otherwise a few that can never be read would stop every resume."""
        name, (basis, _, error) = pair.judge.name, pair.outcome()
        with self._lock:
            if basis == "judged":
                self._proven.add(name)
            if is_new:
                self._streaks[name] = 0 if basis == "judged" else self._streaks[name] + 1
                if self._streaks[name] >= _MOST_FAILURES[name in self._proven]:
                    raise SlowThinkerError(
                        f"The judge “{name}” gave no result for {self._streaks[name]} pairs in a row, so the work"
                        f" has stopped. Fix the cause and run the same command again. {error}"
                    )
