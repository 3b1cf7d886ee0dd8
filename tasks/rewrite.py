"""The final rewrite: the winner's author writes the plan again, from the finalists and the votes."""

from slow_thinker.assessment.checker import check
from slow_thinker.models.errors import NoAnswer, TransientFailure
from slow_thinker.models.proposal import Plan, Proposal
from slow_thinker.protocol import faults
from slow_thinker.protocol.attempts import RETRY_DELAYS_S
from slow_thinker.protocol.replies.answers import read_proposal
from slow_thinker.protocol.rewriting import flaws_of, rewrite_order, with_rewrite, without_rewrite
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.poll import Poll
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage

RETRY = RetryPolicy(on=TransientFailure, delays_s=RETRY_DELAYS_S)


@stage(RETRY, "rewrite{run.suffix}")
def rewrite(run: Session, poll: Poll, voted: Plan) -> Plan:
    """If it gives no usable plan, the voted one stands."""
    if not poll.votes and faults.unanswered(run.asker.calls_of("vote", poll.round_number)):
        return run.save_plan(without_rewrite(voted, "It waits for the votes, which a resume asks for again."))
    try:
        proposal = run.asker.ask(_call_spec(run, poll, voted))
    except TransientFailure:
        raise
    except NoAnswer as error:
        return run.save_plan(without_rewrite(voted, f"Its call ended as {error}"))
    verdict, earlier = check(run, proposal), run.checks.get(voted.proposal_id)
    if verdict and earlier and earlier.passed and not verdict.passed:
        why = "The checker gave no verdict on it" if verdict.value is None else "It didn't pass the checker"
        return run.save_plan(without_rewrite(voted, f"{why}, and the voted plan passed."))
    return run.save_plan(with_rewrite(voted, proposal))


def _call_spec(run: Session, poll: Poll, voted: Plan) -> CallSpec[Proposal]:
    shown = rewrite_order(voted, poll.ballot.candidates)
    slot, number = shown[0].slot, poll.round_number + 1

    def read(reply: str, call_id: str) -> Proposal:
        proposal = read_proposal(
            reply,
            slot=slot,
            round_number=number,
            call_id=call_id,
            shown=shown,
            constraints=run.stored.prompt.constraints,
            flaws=flaws_of(voted.proposal_id, poll.votes),
        )
        return proposal.model_copy(update={"rewrites": voted.proposal_id})

    question = run.prompter.rewrite(shown, poll.votes, run.findings)
    return CallSpec(
        "rewrite", number, slot, run.config.llm_for(slot), question, read, shown=[p.id for p in shown]
    )
