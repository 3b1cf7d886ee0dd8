"""Completion: the run has its plan."""

from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.runtime.task_runs import Ending
from slow_thinker.store.database import StoreBusy

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "complete{run.suffix}")
def complete(run: Session) -> None:
    run.stop_if_unanswered(run.asker.calls)  # Covers any stage that doesn't look for outages itself.
    run.end(Ending("completed"))
