"""Completion: the run has its plan."""

from slow_thinker.tasks.policies import STORE_WRITE, stage
from slow_thinker.tasks.session import Session


@stage(STORE_WRITE, "complete{run.suffix}")
def complete(run: Session) -> None:
    run.end("completed")
