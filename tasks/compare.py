"""One analyst compares the winner with the best first draft, blind and in one order."""

from slow_thinker.models.assessment import Comparison
from slow_thinker.models.errors import TransientFailure
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


@stage(RETRY, "{spec.name}{job.suffix}")
def compare(spec: CallSpec[Comparison], job: Job) -> Comparison:
    return job.ask(spec)
