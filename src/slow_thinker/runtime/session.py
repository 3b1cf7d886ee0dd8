"""A run in progress, as its tasks see it."""

import time
from collections.abc import Iterable
from concurrent import futures as threads
from contextlib import suppress
from typing import Any, Self, TypeVar

from prefect.futures import PrefectConcurrentFuture, PrefectFuture

from slow_thinker.models.assessment import Score
from slow_thinker.models.call import Call
from slow_thinker.models.errors import (
    BudgetReached,
    EvaluatorOutage,
    Interrupted,
    NoAnswer,
    Outage,
    RunFailed,
    SlowThinkerError,
)
from slow_thinker.models.run import RunRecord, Status
from slow_thinker.protocol import faults, labels
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.runtime.asking import Asker
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import Budget
from slow_thinker.store.calls import Ledger
from slow_thinker.store.records import load_run
from slow_thinker.store.results import Result, save
from slow_thinker.store.runs import end_run, rewind
from slow_thinker.store.studies import study_budget

T = TypeVar("T")


def ledger_for(workspace: Workspace, run: RunRecord) -> Ledger:
    study_id = run.cell.study_id if run.cell else None
    budget = Budget(run.config.budget_usd, study_budget(workspace.store, study_id) if study_id else None)
    return Ledger(workspace.store, workspace.leases, run.id, study_id, budget)


class Session:
    """Leaving it by an exception ends the run as failed or interrupted, once its calls are stored."""

    def __init__(self, workspace: Workspace, stored: RunRecord) -> None:
        self.workspace = workspace
        self.id = stored.id
        self.config = stored.config
        self.prompter = Prompter(stored.prompt, stored.config)
        self._start_from(stored)
        self.suffix = labels.cell_suffix(stored.cell)
        self._began = time.monotonic()
        self._task_runs: list[PrefectFuture[Any]] = []

    def _start_from(self, stored: RunRecord) -> None:
        self.stored = stored  # As it stood when this session began: empty, unless it is resumed.
        self.asker = Asker(
            self.workspace,
            ledger_for(self.workspace, stored),
            repair_attempts=self.config.repair_attempts,
            earlier=stored.calls,
        )
        self.checks = {s.proposal_id: s for s in stored.scores if s.evaluator == self.config.checker}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            return
        try:
            # Ctrl-C and SIGTERM cancel the calls in flight. Otherwise they are paid for, so they finish.
            if isinstance(error, Exception):
                wait_for(self._task_runs)
        except BaseException as interruption:
            error = interruption
            raise
        finally:
            if not isinstance(error, Exception):
                self.workspace.gateway.cancel()
                wait_for(self._task_runs)
            self._end_by(error)

    def watch(self, task_runs: Iterable[PrefectFuture[T]]) -> list[PrefectFuture[T]]:
        listed = list(task_runs)
        self._task_runs += listed
        return listed

    def save(self, *results: Result) -> None:
        save(self.workspace.store, self.id, *results)
        self.checks |= {
            r.proposal_id: r for r in results if isinstance(r, Score) and r.evaluator == self.config.checker
        }

    def rewind(self, number: int) -> None:
        self._start_from(rewind(self.workspace.store, self.id, number))

    def stop_if_unanswered(self, calls: Iterable[Call]) -> None:
        """A study's run waits for missing answers: whatever it paid for without them would be of no use."""
        if self.stored.cell and (missing := faults.unanswered(c for c in calls if not c.set_aside)):
            raise Outage(faults.describe(faults.call_outages(missing)))

    def stop_if_unjudged(self) -> None:
        """The same for a judge or the checker."""
        if self.stored.cell:
            found = faults.score_faults(load_run(self.workspace.store, self.id, texts=False))
            if outages := [fault for fault in found if fault.kind == "outage"]:
                raise EvaluatorOutage(faults.describe(outages))

    def end(self, status: Status, error: str | None = None, *, by_budget: bool = False) -> None:
        end_run(
            self.workspace.leases, self.id, status, time.monotonic() - self._began, error, by_budget=by_budget
        )

    def _end_by(self, error: BaseException) -> None:
        if isinstance(error, BudgetReached | Interrupted):
            self.end("interrupted", str(error), by_budget=isinstance(error, BudgetReached))
        elif isinstance(error, Exception):
            # A study scores a failed run as 0 and leaves it, which only the models' own answers can deserve.
            is_final = isinstance(error, RunFailed) or self.stored.cell is None
            unexpected = f"Unexpected {type(error).__name__}: {error}"[:2000]
            cause = str(error) if isinstance(error, SlowThinkerError) else unexpected
            self.end("failed" if is_final else "interrupted", cause)
        else:
            self.end("interrupted", str(Interrupted()))


def wait_for(
    task_runs: Iterable[PrefectFuture[T]], *, timeout: float | None = None, first: bool = False
) -> set[PrefectFuture[T]]:
    """Those that are still running once all, or the first, have ended, or the time is up."""
    by_thread = {each.wrapped_future: each for each in task_runs if isinstance(each, PrefectConcurrentFuture)}
    _, running = threads.wait(by_thread, timeout, threads.FIRST_COMPLETED if first else threads.ALL_COMPLETED)
    return {by_thread[each] for each in running}


def answers(task_runs: Iterable[PrefectFuture[T]]) -> list[T]:
    """The valid answers, in the order given. An error other than a failed call is raised."""
    found = []
    for task_run in task_runs:
        task_run.wait()
        state: Any = task_run.state
        with suppress(NoAnswer):
            # Asking Prefect for a result that is at hand would take a trip to another thread.
            found.append(state.data.result if state.is_completed() else task_run.result())
    return found
