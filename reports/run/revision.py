"""What a revision changed in the plan that it started from."""

from slow_thinker.models.case import EarlierPlan
from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol.lineage.changes import Changes, compare
from slow_thinker.protocol.lineage.matching import Matcher


def revision_changes(earlier: EarlierPlan, delivered: Proposal, matcher: Matcher) -> Changes:
    """Compares with the prompt's copy of the earlier plan, as the earlier run may have been deleted."""
    steps = [
        Step.model_validate(
            dict(step) | {"id": str(step.number), "depends_on": list(map(str, step.depends_on))}
        )
        for step in earlier.steps
    ]
    before = Proposal(slot=1, round=0, call_id="", steps=steps, success_metrics=earlier.success_metrics)
    return compare(before, delivered, matcher)
