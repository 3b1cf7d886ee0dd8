"""A study's dry run. Nothing is sent or stored."""

from slow_thinker.models.run import RunRequest
from slow_thinker.models.study import StudyDesign
from slow_thinker.protocol.estimate import Estimate
from slow_thinker.tasks.estimating import estimate_run


def estimate_arms(design: StudyDesign) -> dict[str, Estimate]:
    """Each arm in full, as if it shared no draft."""
    arms = {}
    for arm in design.arms:
        requests = (
            RunRequest(prompt=c.prompt, config=design.configs[c.config_ids[arm]]) for c in design.cases
        )
        once = sum(map(estimate_run, requests), Estimate())
        arms[arm] = sum([once] * design.repeats, Estimate())
    return arms
