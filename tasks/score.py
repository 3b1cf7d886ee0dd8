"""Scoring: each evaluator gives a verdict on every proposal of every round."""

from collections.abc import Sequence

from slow_thinker.assessment.evaluators.scoring import evaluator_id, score
from slow_thinker.runtime.job import Job
from slow_thinker.assessment.judging import Judging
from slow_thinker.models.base import new_id
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.evaluators import Evaluator, JudgeEvaluator
from slow_thinker.models.run import RunRecord
from slow_thinker.runtime.session import Session, answers
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run
from slow_thinker.runtime.stages import STORE_WRITE, stage


def score_proposals(run: Session) -> None:
    if evaluators := run.config.evaluators:
        with Scoring(
            run.workspace, load_for_scoring(run.workspace, run.id, evaluators), evaluators
        ) as scoring:
            scoring.start()
            scoring.finish()
        run.stop_if_unjudged()


def load_for_scoring(workspace: Workspace, run_id: str, evaluators: Sequence[Evaluator]) -> RunRecord:
    """Only a judge reads stored replies."""
    return load_run(workspace.store, run_id, texts=any(each.type == "judge" for each in evaluators))


class Scoring(Job):
    """`start` sets every evaluator going, and `finish` waits for them."""

    def __init__(
        self,
        workspace: Workspace,
        stored: RunRecord,
        evaluators: Sequence[Evaluator],
        *,
        replace: bool = False,
    ) -> None:
        super().__init__(workspace, stored, new_id())
        self._evaluators = evaluators
        self._replace = replace

    def start(self) -> None:
        busy = [each for each in self._evaluators if self.due(each)]
        self._graders = self.watch(grade.submit(each, self) for each in busy if each.type != "judge")
        judges = [each for each in busy if isinstance(each, JudgeEvaluator)]
        self._judges = [
            Judging(self, slot, each, self.due(each), replace=self._replace)
            for slot, each in enumerate(judges, 1)
        ]

    def finish(self) -> None:
        for judging in self._judges:
            self.save(*judging.scores())
        answers(self._graders)

    def due(self, evaluator: Evaluator) -> set[str]:
        """The ids of the proposals to score. What the checker said shaped the run, so it always stands."""
        settings = evaluator_id(evaluator)
        kept = [each for each in self.stored.scores if each.evaluator == evaluator.name]
        if evaluator.name != self.config.checker:
            kept = [
                s for s in kept if s.evaluator_id == settings and s.value is not None and not self._replace
            ]
        return {each.id for each in self.stored.proposals} - {each.proposal_id for each in kept}


@stage(STORE_WRITE, "score {evaluator.name}{scoring.suffix}")
def grade(evaluator: Evaluator, scoring: Scoring) -> None:
    cancelled, due = scoring.workspace.gateway.cancelled, scoring.due(evaluator)
    for proposal in scoring.stored.proposals:
        if proposal.id in due:
            verdict = score(evaluator, scoring.stored.prompt, proposal, cancelled)
            if cancelled.is_set():
                raise Interrupted
            scoring.save(verdict)
