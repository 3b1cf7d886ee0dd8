"""Completion: the run has its plan."""

from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import STORE_WRITE, stage


@stage(STORE_WRITE, "complete{run.suffix}")
def complete(run: Session) -> None:
    run.end("completed")
