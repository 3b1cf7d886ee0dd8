"""Waiting for submitted tasks, and winding them down when their run or job stops."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from prefect.futures import PrefectFuture, wait

from slow_thinker.models.errors import BudgetReached, Interrupted, NoAnswer, RunFailed, SlowThinkerError
from slow_thinker.models.run import Status
from slow_thinker.runtime.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Ending:
    status: Status
    error: str | None = None
    by_budget: bool = False


class TaskRuns:
    """The tasks that one run or job has submitted."""

    def __init__(self, workspace: Workspace, *, in_study: bool) -> None:
        self._gateway = workspace.gateway
        self._in_study = in_study
        self._futures: list[PrefectFuture[Any]] = []

    def add(self, futures: Iterable[PrefectFuture[T]]) -> list[PrefectFuture[T]]:
        listed = list(futures)
        self._futures += listed
        return listed

    def wind_down(self, error: BaseException, end: Callable[[Ending], None]) -> None:
        """Call `end` once every call is stored.

        After an error, calls in flight may finish, as they are paid for. Ctrl-C and SIGTERM cancel them.
        """
        try:
            if isinstance(error, Exception):
                wait(self._futures)
        except BaseException as interruption:
            error = interruption
            raise
        finally:
            try:
                if not isinstance(error, Exception):
                    self._gateway.cancel()
                    wait(self._futures)
            finally:
                end(self._ending(error))

    def _ending(self, error: BaseException) -> Ending:
        if isinstance(error, BudgetReached | Interrupted):
            return Ending("interrupted", str(error), by_budget=isinstance(error, BudgetReached))
        if not isinstance(error, Exception):
            return Ending("interrupted", str(Interrupted()))
        # A study scores a failed run as 0 and never resumes it, so in a study only RunFailed counts as failure.
        is_final = isinstance(error, RunFailed) or not self._in_study
        unexpected = f"Unexpected {type(error).__name__}: {error}"[:2000]
        cause = str(error) if isinstance(error, SlowThinkerError) else unexpected
        return Ending("failed" if is_final else "interrupted", cause)


def answers(futures: Iterable[PrefectFuture[T]]) -> list[T]:
    """Wait for the valid answers, in the order given. An error other than a failed call is raised."""
    found = []
    for future in futures:
        with suppress(NoAnswer):
            found.append(future.result())
    return found
