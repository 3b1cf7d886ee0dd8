"""A study's judge reads two arms' plans, blind and in one order, lists their faults and chooses."""

from slow_thinker.models.errors import TransientFailure
from slow_thinker.models.pairwise import PairReading
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


@stage(RETRY, "{spec.name}{job.suffix}")
def pairwise(spec: CallSpec[PairReading], job: Job) -> PairReading:
    return job.ask(spec)
