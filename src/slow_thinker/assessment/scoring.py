"""The scoring of one run: which evaluator has which proposals left to score."""

from collections.abc import Sequence

from slow_thinker.assessment.evaluators.scoring import evaluator_id
from slow_thinker.assessment.judging import Judging
from slow_thinker.models.base import new_id
from slow_thinker.models.evaluators import Evaluator, JudgeEvaluator
from slow_thinker.models.run import RunRecord
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run


def load_for_scoring(workspace: Workspace, run_id: str, evaluators: Sequence[Evaluator]) -> RunRecord:
    """Only a judge reads stored replies."""
    return load_run(workspace.store, run_id, texts=any(each.type == "judge" for each in evaluators))


class Scoring:
    def __init__(
        self,
        workspace: Workspace,
        stored: RunRecord,
        evaluators: Sequence[Evaluator],
        *,
        replace: bool = False,
    ) -> None:
        self.job = Job(workspace, stored, new_id())
        self.stored = stored
        self._replace = replace
        busy = [each for each in evaluators if self.due(each)]
        judges = [each for each in busy if isinstance(each, JudgeEvaluator)]
        self.graders = [each for each in busy if each.type != "judge"]  # Those that need no model.
        self.judges = [
            Judging(stored, slot, each, self.due(each), replace=replace)
            for slot, each in enumerate(judges, 1)
        ]

    def due(self, evaluator: Evaluator) -> set[str]:
        """The ids of the proposals to score. The checker's scores influenced the run, so they are never redone."""
        settings = evaluator_id(evaluator)
        kept = [each for each in self.stored.scores if each.evaluator == evaluator.name]
        if evaluator.name != self.stored.config.checker:
            kept = [
                s for s in kept if s.evaluator_id == settings and s.value is not None and not self._replace
            ]
        return {each.id for each in self.stored.proposals} - {each.proposal_id for each in kept}
