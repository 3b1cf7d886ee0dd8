"""A study's dry run. Nothing is sent or stored."""

from slow_thinker.models.study import StudyDesign, StudyRequest
from slow_thinker.protocol.estimate import Estimate
from slow_thinker.tasks import estimating


def estimate_arms(design: StudyDesign) -> dict[str, Estimate]:
    return estimating.estimate_arms(StudyRequest(design=design, max_concurrent_runs=1))
