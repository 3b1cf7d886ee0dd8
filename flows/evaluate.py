"""Scoring: each evaluator gives a verdict on every proposal, as a run ends or later."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from slow_thinker.assessment.evaluators.scoring import split_pairwise
from slow_thinker.assessment.pairs import Pair
from slow_thinker.assessment.pairwise import missing_readings
from slow_thinker.assessment.requests import EvaluationRequest, as_asked
from slow_thinker.assessment.scoring import Scoring, load_for_scoring
from slow_thinker.models.base import new_id
from slow_thinker.models.run import StudyCell
from slow_thinker.models.study import StudyRecord
from slow_thinker.preflight import check_pairwise
from slow_thinker.readiness import ready_models
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.task_runs import answers
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.studies import add_pairwise
from slow_thinker.studies.closing import report_studies
from slow_thinker.studies.judging import PairJudging
from slow_thinker.studies.pairs import judging_failure, pairings
from slow_thinker.studies.scheduling import work_through
from slow_thinker.tasks.judge import judge
from slow_thinker.tasks.pairwise import pairwise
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


def judge_pair(workspace: Workspace, pair: Pair) -> None:
    """The readings that one pair of a study's plans still lacks, as tasks of the current flow run."""
    job = Job(workspace, pair.run, new_id())
    try:
        with job:
            answers(job.map(pairwise, missing_readings(pair)))
    finally:
        try_report(job, standalone=False)


def judge_study(workspace: Workspace, request: EvaluationRequest, study: StudyRecord) -> None:
    """Add pairwise judges to a stored study. Raises if they leave pairs that asking again could settle."""
    judges = request.pairwise
    add_pairwise(workspace.store, study.id, judges)
    judging = PairJudging(workspace, partial(judge_pair, workspace), replace=request.replace)
    budget = request.given.model_dump(include={"budget_usd"}, exclude_unset=True)
    due = (
        each.with_settings(budget) for arms in study.run_groups() for each in pairings(study, judges, arms)
    )
    work_through(workspace, map(judging.work, due), RUNS_AT_ONCE)
    if error := judging.budget_stop or judging_failure(workspace.store, study, judges):
        raise error


def evaluate_runs(workspace: Workspace, request: EvaluationRequest) -> None:
    """Score stored runs without running them again, as tasks of the current flow run."""
    evaluators = split_pairwise(request.given)[0].evaluators
    ready_models(workspace, request.given.judges, budgeted=request.budgeted)
    if request.study:
        check_pairwise(request.study.design, [each.llm_config for each in request.pairwise])
    cells: list[StudyCell | None] = [next(request.study.run_requests()).cell] if request.study else []
    try:
        for first in range(0, len(request.run_ids) if evaluators else 0, RUNS_AT_ONCE):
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
        if request.study:
            judge_study(workspace, request, request.study)
    finally:
        report_studies(workspace, cells)
