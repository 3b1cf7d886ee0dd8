"""A judge marks one batch of proposals on its rubric, blind and in one order."""

from slow_thinker.assessment.judging import Judgement
from slow_thinker.models.errors import TransientFailure
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


@stage(RETRY, "{spec.name}{job.suffix}")
def judge(spec: CallSpec[Judgement], job: Job) -> Judgement:
    return job.ask(spec)
