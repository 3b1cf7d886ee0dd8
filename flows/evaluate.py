"""Scoring: each evaluator gives a verdict on every proposal, as a run ends or later."""

from collections.abc import Callable
from contextlib import ExitStack

from slow_thinker.assessment.requests import EvaluationRequest, as_asked
from slow_thinker.assessment.scoring import Scoring, load_for_scoring
from slow_thinker.models.run import StudyCell
from slow_thinker.readiness import ready_models
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.task_runs import answers
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.studies.closing import report_studies
from slow_thinker.tasks.judge import judge
from slow_thinker.tasks.report import try_report
from slow_thinker.tasks.score import score

RUNS_AT_ONCE = 8


def start_scoring(scoring: Scoring) -> Callable[[], None]:
    """Submit every evaluator's tasks. The function returned waits for them."""
    job = scoring.job
    graded = job.task_runs.add(score.submit(evaluator, scoring) for evaluator in scoring.graders)
    judged = [(judging, job.map(judge, judging.specs)) for judging in scoring.judges]

    def finish() -> None:
        for judging, calls in judged:
            job.save(*judging.scores(calls))
        answers(graded)

    return finish


def score_if_configured(run: Session) -> None:
    if evaluators := run.config.evaluators:
        scoring = Scoring(run.workspace, load_for_scoring(run.workspace, run.id, evaluators), evaluators)
        with scoring.job:
            finish = start_scoring(scoring)
            finish()
        run.stop_if_unjudged()


def evaluate_runs(workspace: Workspace, request: EvaluationRequest) -> None:
    """Score stored runs without running them again, as tasks of the current flow run."""
    evaluators = request.given.evaluators
    ready_models(workspace, request.given.judges, budgeted=request.budgeted)
    cells: list[StudyCell | None] = []
    try:
        for first in range(0, len(request.run_ids), RUNS_AT_ONCE):
            with ExitStack() as stack:
                started = []
                for run_id in request.run_ids[first : first + RUNS_AT_ONCE]:
                    run = as_asked(load_for_scoring(workspace, run_id, evaluators), request.given)
                    cells.append(run.cell)
                    scoring = Scoring(workspace, run, evaluators, replace=request.replace)
                    stack.callback(try_report, scoring.job, standalone=False)
                    stack.enter_context(scoring.job)
                    started.append(start_scoring(scoring))
                for finish in started:
                    finish()
    finally:
        report_studies(workspace, cells)
