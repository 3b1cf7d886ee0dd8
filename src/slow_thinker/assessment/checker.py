"""The checker: an evaluator that judges each plan as it is written, and so takes part in the run."""

from slow_thinker.assessment.evaluators.scoring import prompt_for, score
from slow_thinker.models.assessment import Score
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.proposal import Proposal
from slow_thinker.runtime.session import Session


def check(run: Session, proposal: Proposal) -> Score | None:
    """Its stored verdict, or None if the run has no checker."""
    if (checker := run.config.checking_evaluator) and _is_due(run, proposal):
        cancelled = run.workspace.gateway.cancelled
        verdict = score(checker, prompt_for(checker, run.stored), proposal, cancelled)
        if cancelled.is_set():
            raise Interrupted
        run.save(verdict)
    return run.checks.get(proposal.id)


def _is_due(run: Session, proposal: Proposal) -> bool:
    """A checker that failed is tried again, unless the run has gone on without its verdict."""
    earlier = run.checks.get(proposal.id)
    went_on = any(proposal.id in ended.proposal_ids for ended in run.stored.rounds)
    return earlier is None or (earlier.value is None and not went_on)
