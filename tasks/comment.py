"""One analyst comments on some of a round's plans."""

from slow_thinker.models.assessment import Comment
from slow_thinker.models.errors import TransientFailure
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


@stage(RETRY, "{spec.name}{job.suffix}")
def comment(spec: CallSpec[list[Comment]], job: Job) -> list[Comment]:
    return job.ask(spec)
