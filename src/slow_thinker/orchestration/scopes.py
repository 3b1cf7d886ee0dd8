"""Keeping a flow run of many thousands of tasks small."""

from collections.abc import Iterator
from contextlib import contextmanager

from prefect.context import FlowRunContext


@contextmanager
def task_scope() -> Iterator[None]:
    """Tasks begun inside belong to the current flow run, but what Prefect keeps of them ends with the scope.

    A flow run's context holds every task's state and result, and its task runner an event for each.
    """
    context = FlowRunContext.get()
    assert context
    with (
        context.task_runner.duplicate() as runner,
        context.model_copy(update={"task_runner": runner, "run_results": {}, "task_run_assets": {}}),
    ):
        yield
