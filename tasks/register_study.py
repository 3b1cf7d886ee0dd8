"""A study's first and last tasks."""

from prefect.artifacts import create_markdown_artifact

from slow_thinker.models.errors import BudgetReached, RunFailed, SlowThinkerError
from slow_thinker.models.run import RunRequest
from slow_thinker.models.study import StudyDesign, StudyProgress, StudyRecord, StudyRequest
from slow_thinker.models.study_outcome import StudyResults
from slow_thinker.reports import formatting
from slow_thinker.reports.run.summary import markdown_text
from slow_thinker.reports.study.page import study_markdown
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.studies import begin_study, end_study, list_studies, study_progress
from slow_thinker.studies.design import uneven_checker
from slow_thinker.studies.publishing import publish_study
from slow_thinker.studies.running import evaluator_failure
from slow_thinker.runtime.stages import STORE_WRITE, stage
from slow_thinker.tasks.register import check_request


def ready_arms(workspace: Workspace, design: StudyDesign, *, budgeted: bool) -> None:
    """Check every arm's models and keys, and load embedded models. Call it on the main thread."""
    prompts = {key: case.prompt for case in design.cases for key in case.config_ids.values()}
    for key, prompt in prompts.items():
        check_request(workspace, RunRequest(prompt=prompt, config=design.configs[key]), budgeted=budgeted)


@stage(STORE_WRITE, "register study")
def register_study(workspace: Workspace, request: StudyRequest) -> StudyRecord:
    design, notice = request.design, workspace.listener.notice
    ready_arms(workspace, design, budgeted=request.budget_usd is not None)
    study, resumed = begin_study(workspace.leases, request)
    if resumed:
        finished = study_progress(workspace.store, study).finished
        notice(
            f"Resuming study {study.id[:8]}: {finished:,} of {formatting.counted(design.run_count, 'run')}"
            " finished earlier. To start afresh instead, use --new."
        )
    elif request.id is None:
        namesakes = [
            s for s in list_studies(workspace.store) if s.design.name == design.name and s.id != study.id
        ]
        if namesakes and namesakes[0].status == "interrupted":
            notice(
                f"The unfinished study {namesakes[0].id[:8]} has this name but other cases, arms or settings,"
                " so this is a new study."
            )
    if warning := uneven_checker(design):
        notice(warning)
    return study


def close_study(workspace: Workspace, study: StudyRecord) -> SlowThinkerError | None:
    """Returns why the study has not succeeded.

    It is `interrupted` while any run is left to do or to score, and `failed` if all failed.
    """
    progress, unscored = study_progress(workspace.store, study), evaluator_failure(workspace.store, study.id)
    if progress.finished < progress.runs or unscored:
        end_study(workspace.leases, study.id, "interrupted")
    else:
        end_study(workspace.leases, study.id, "completed" if progress.completed else "failed")
    return _shortfall(progress) or unscored


def _shortfall(progress: StudyProgress) -> SlowThinkerError | None:
    if progress.stopped_by_budget:
        runs = formatting.counted(progress.stopped_by_budget, "run")
        return BudgetReached(f"{runs} stopped at a budget. Raise that budget_usd and run the study again.")
    if left := progress.runs - progress.finished:
        return SlowThinkerError(
            f"{formatting.counted(left, 'run')} did not finish. Fix the cause and run the study again."
        )
    return None if progress.completed else RunFailed("Every run of the study failed.")


@stage(STORE_WRITE, "report study")
def report_study(workspace: Workspace, study_id: str) -> StudyResults:
    results = publish_study(workspace.store, study_id, workspace.listener.notice)
    if results.findings:
        files = "".join(
            f"\n- {markdown_text(each)}" for each in (results.report, results.csv, results.jsonl) if each
        )
        try:
            summary = f"{study_markdown(results.findings)}\n## Files\n{files}\n"
            create_markdown_artifact(summary, key="study-summary", description="The study's findings")
        except Exception as error:
            workspace.listener.notice(f"The study's Prefect artifact could not be made: {error}")
    return results
