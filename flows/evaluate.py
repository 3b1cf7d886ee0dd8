"""Adding scores to stored runs, without running them again."""

from contextlib import ExitStack

from slow_thinker.assessment.requests import EvaluationRequest, as_asked
from slow_thinker.models.run import StudyCell
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.tasks.register import ready_models
from slow_thinker.tasks.report import report, report_studies
from slow_thinker.tasks.score import Scoring, load_for_scoring

RUNS_AT_ONCE = 8


def evaluate_runs(workspace: Workspace, request: EvaluationRequest) -> None:
    """As tasks of the current flow run."""
    evaluators = request.given.evaluators
    ready_models(workspace, request.given.judges, budgeted=request.budgeted)
    cells: list[StudyCell | None] = []
    try:
        for first in range(0, len(request.run_ids), RUNS_AT_ONCE):
            with ExitStack() as stack:
                scorings = []
                for run_id in request.run_ids[first : first + RUNS_AT_ONCE]:
                    run = as_asked(load_for_scoring(workspace, run_id, evaluators), request.given)
                    cells.append(run.cell)
                    scoring = Scoring(workspace, run, evaluators, replace=request.replace)
                    stack.callback(report, scoring, standalone=False)
                    scorings.append(stack.enter_context(scoring))
                    scoring.start()
                for scoring in scorings:
                    scoring.finish()
    finally:
        report_studies(workspace, cells)
