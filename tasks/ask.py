"""One model answers a user's question about a stored run."""

from slow_thinker.models.errors import TransientFailure
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


@stage(RETRY, "ask{job.suffix}")
def ask(spec: CallSpec[str], job: Job) -> str:
    return job.ask(spec)
