"""Selection: count the votes and store the plan."""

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
    if earlier and earlier.proposal_id == plan.proposal_id:  # More votes don't undo its rewrite.
        plan = plan.model_copy(update={"steps": earlier.steps, "rewrite_id": earlier.rewrite_id})
    return run.save_plan(plan)
