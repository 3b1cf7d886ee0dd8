"""Work on a stored run, such as an analysis or a scoring. It never changes the run's status."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from prefect import Task, unmapped
from prefect.futures import PrefectFuture

from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels
from slow_thinker.runtime.asking import Asker, CallSpec
from slow_thinker.runtime.stages import opaque
from slow_thinker.runtime.task_runs import Ending, TaskRuns
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.results import Result, save

T = TypeVar("T")


class Job:
    """Its calls are booked to the run and its budget, under an id and a lease of their own.

    Use it in a `with` block. However the block ends, `on_end` is called once the calls are stored.
    """

    def __init__(
        self,
        workspace: Workspace,
        stored: RunRecord,
        job_id: str,
        on_end: Callable[[Ending], None] | None = None,
    ) -> None:
        self.workspace = workspace
        self.stored = stored
        self.suffix = labels.cell_suffix(stored.cell)
        self.asker = Asker(workspace, stored, job_id)
        self.task_runs = TaskRuns(workspace, in_study=stored.cell is not None)
        self.asked = 0
        self.answers: list[object] = []  # The valid ones, as they arrive, so that an interruption keeps them.
        self._id = job_id
        self._on_end = on_end

    def __enter__(self) -> Self:
        with self.workspace.store.writing() as db:
            self.workspace.leases.take(db, self._id)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            self._end(Ending("completed"))
        else:
            self.task_runs.wind_down(error, self._end)

    def map(self, task: Task[Any, T], specs: Sequence[CallSpec[T]]) -> list[PrefectFuture[T]]:
        """Submit `task(spec, job)` for each call, all at once."""
        self.asked += len(specs)
        return self.task_runs.add(task.map([opaque(each) for each in specs], unmapped(self)) if specs else [])

    def ask(self, spec: CallSpec[T]) -> T:
        answer = self.asker.ask(spec)
        self.answers.append(answer)
        return answer

    def save(self, *results: Result) -> None:
        save(self.workspace.store, self.stored.id, *results)

    def _end(self, ending: Ending) -> None:
        try:
            if self._on_end:
                self._on_end(ending)
        finally:
            with self.workspace.store.writing() as db:
                self.workspace.leases.release(db, self._id)


def without_resuming(cause: str) -> str:
    """Reword a budget's advice for a job, which can't be resumed and is asked for again instead."""
    return cause.replace(" and resume", " and ask again")
