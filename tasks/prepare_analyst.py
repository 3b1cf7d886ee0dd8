"""Checking an analysis's models before it is stored, so that a missing key leaves nothing behind."""

from slow_thinker.assessment.analyst import Analyst
from slow_thinker.readiness import ready_models
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.store.database import StoreBusy

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "prepare analyst")
def prepare_analyst(analyst: Analyst) -> None:
    budgeted = analyst.job.asker.ledger.budget.is_set
    ready_models(analyst.job.workspace, analyst.blank.config.llm_configs, budgeted=budgeted)
