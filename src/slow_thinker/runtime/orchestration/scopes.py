"""Limiting the memory use and log size of a flow run with many thousands of tasks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prefect.context import FlowRunContext

_in_scope = ContextVar("in_scope", default=False)


def _is_news(record: logging.LogRecord) -> bool:
    """A line for each completed task would bury a study's warnings, and says only what the task's state does."""
    return not (_in_scope.get() and record.msg == "Finished in state Completed()")


logging.getLogger("prefect.task_runs").addFilter(_is_news)


@contextmanager
def task_scope() -> Iterator[None]:
    """Tasks begun inside belong to the current flow run, but what Prefect keeps of them ends with the scope.

    A flow run's context holds every task's state and result, and its task runner an event for each.
    """
    context = FlowRunContext.get()
    assert context
    own: dict[str, object] = {"run_results": {}, "task_run_assets": {}}
    token = _in_scope.set(True)
    try:
        with (
            context.task_runner.duplicate() as runner,
            context.model_copy(update={"task_runner": runner, **own}),
        ):
            yield
    finally:
        _in_scope.reset(token)
