"""Scoring: each evaluator gives a verdict on every proposal of every round."""

from prefect import unmapped

from slow_thinker.evaluation.scoring import evaluator_id, score
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.evaluators import Evaluator
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.store.records import load_run
from slow_thinker.tasks.policies import STORE_WRITE, opaque, stage
from slow_thinker.tasks.session import Session, answers


def score_proposals(run: Session) -> None:
    if not run.config.evaluators:
        return
    record = load_run(run.workspace.store, run.id, texts=False)
    if due := [each for each in run.config.evaluators if unscored(record, each)]:
        answers(run.watch(evaluate.map(due, unmapped(run), unmapped(opaque(record)))))


def unscored(record: RunRecord, evaluator: Evaluator) -> list[Proposal]:
    """What the checker said shaped the run, so it stands even where it gave no value."""
    settings = evaluator_id(evaluator)
    kept = {
        each.proposal_id
        for each in record.scores
        if each.evaluator == evaluator.name
        and (
            each.evaluator == record.config.checker
            or (each.evaluator_id == settings and each.value is not None)
        )
    }
    return [each for each in record.proposals if each.id not in kept]


@stage(STORE_WRITE, "score {evaluator.name}{run.suffix}")
def evaluate(evaluator: Evaluator, run: Session, record: RunRecord) -> None:
    cancelled = run.workspace.gateway.cancelled
    for proposal in unscored(record, evaluator):
        verdict = score(evaluator, record.prompt, proposal, cancelled)
        if cancelled.is_set():
            raise Interrupted
        run.save(verdict)
