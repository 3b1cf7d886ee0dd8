"""Selection: count the votes and store the plan."""

from slow_thinker.models.errors import RunFailed
from slow_thinker.protocol.selection import select
from slow_thinker.tasks.policies import STORE_WRITE, stage
from slow_thinker.tasks.session import Session
from slow_thinker.tasks.voting import Poll


@stage(STORE_WRITE, "select{run.suffix}")
def select_plan(run: Session, poll: Poll) -> None:
    if run.config.quorum and len(poll.votes) < run.config.quorum:
        run.asker.set_aside("vote", poll.round_number)
        raise RunFailed(
            f"The quorum is {run.config.quorum}, but only {len(poll.votes)} of {poll.asked} votes were valid."
            " Resume the run to ask the other voters again."
        )
    run.save(select(run.config, poll.ballot, poll.asked, poll.votes))
