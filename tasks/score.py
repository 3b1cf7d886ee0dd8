"""Scoring: an evaluator that needs no model gives its verdict on every proposal of every round."""

from slow_thinker.assessment.evaluators.scoring import prompt_for
from slow_thinker.assessment.evaluators.scoring import score as score_proposal
from slow_thinker.assessment.scoring import Scoring
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.evaluators import Evaluator
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.store.database import StoreBusy

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "score {evaluator.name}{scoring.job.suffix}")
def score(evaluator: Evaluator, scoring: Scoring) -> None:
    cancelled, due = scoring.job.workspace.gateway.cancelled, scoring.due(evaluator)
    for proposal in scoring.stored.proposals:
        if proposal.id in due:
            verdict = score_proposal(evaluator, prompt_for(evaluator, scoring.stored), proposal, cancelled)
            if cancelled.is_set():
                raise Interrupted
            scoring.job.save(verdict)
