"""Storing an analysis as far as it has come."""

from slow_thinker.assessment.analyst import Analyst
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.store.database import StoreBusy

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "store analysis{analyst.job.suffix}")
def store_analysis(analyst: Analyst) -> None:
    analyst.job.save(analyst.so_far())
