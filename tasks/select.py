"""Selection: count the votes and store the plan."""

from slow_thinker.models.assessment import Analysis
from slow_thinker.models.errors import RunFailed
from slow_thinker.models.proposal import Plan
from slow_thinker.protocol import selection
from slow_thinker.runtime.poll import Poll
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.store.database import StoreBusy

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "select{run.suffix}")
def select(run: Session, poll: Poll) -> Plan:
    if run.config.quorum and len(poll.votes) < run.config.quorum:
        run.asker.set_aside("vote", poll.round_number)
        raise RunFailed(
            f"The quorum is {run.config.quorum}, but only {len(poll.votes)} of {poll.asked} votes were valid."
            " Resume the run to ask the other voters again."
        )
    plan, earlier = selection.select(run.config, poll.ballot, poll.asked, poll.votes), run.stored.plan
    outdated = run.stored.analyses if earlier and earlier.proposal_id != plan.proposal_id else []
    run.save(plan, *map(_without_verdict, outdated))
    return plan


def _without_verdict(analysis: Analysis) -> Analysis:
    """Its blind rankings still hold, but its verdict was on a plan that is no longer the winner."""
    note = "Later votes selected another plan, so this analysis has no verdict on the winner."
    error = " ".join(filter(None, [analysis.error, note]))
    return analysis.model_copy(update={"comparisons": [], "verdict": None, "error": error})
