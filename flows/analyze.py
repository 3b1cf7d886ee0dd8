"""The analyst: a blind second opinion on a completed run. It changes nothing in the run."""

from typing import Any

from prefect import flow

from slow_thinker.assessment.analyst import Analyst
from slow_thinker.assessment.requests import AnalysisRequest, analysis_request, new_analysis
from slow_thinker.env_file import read_dotenv
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.proposal import Plan
from slow_thinker.runtime.job import without_resuming
from slow_thinker.runtime.orchestration.flow_runs import label_flow_run
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.task_runs import answers
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run
from slow_thinker.studies.closing import report_studies
from slow_thinker.tasks.comment import comment
from slow_thinker.tasks.compare import compare
from slow_thinker.tasks.prepare_analyst import prepare_analyst
from slow_thinker.tasks.rank import rank
from slow_thinker.tasks.report import try_report
from slow_thinker.tasks.store_analysis import store_analysis


def run_analysis(analyst: Analyst) -> None:
    """One analysis, as tasks of the current flow run."""
    with analyst.job as job:
        store_analysis(analyst)
        answers(job.map(rank, analyst.finalist_rankings()))
        analyst.stop_if_unranked()
        answers(job.map(rank, analyst.draft_rankings()))
        store_analysis(analyst)
        comparisons = job.map(compare, analyst.comparisons())
        comments = job.map(comment, list(analyst.comments()))
        answers(comparisons)
        answers(comments)


def analyze_standalone(workspace: Workspace, request: AnalysisRequest) -> None:
    """An analysis that has the flow run to itself."""
    run = request.run
    label_flow_run(run.title, case=run.prompt_id[:8], run=run.id[:8])
    if request.notice:
        workspace.listener.notice(request.notice)
    analyst = Analyst(workspace, run, request.analysis)
    prepare_analyst(analyst)
    try:
        run_analysis(analyst)
    finally:
        try_report(analyst.job, standalone=False)
        report_studies(workspace, [run.cell])


def analyze_if_configured(run: Session, plan: Plan, *, standalone: bool) -> None:
    """A failed analysis doesn't fail the run. A study gets no subflows, which would overload the server."""
    if (config := run.config.analyst) is None:
        return
    earlier = run.stored.plan
    if earlier and earlier.delivered_id == plan.delivered_id and any(a.verdict for a in run.stored.analyses):
        return  # A resume has selected the plan that was analysed before.

    def analyze_run() -> None:
        stored = load_run(run.workspace.store, run.id, texts=False)
        run_analysis(Analyst(run.workspace, stored, new_analysis(config)))

    try:
        if standalone:
            analyze_run = flow(
                name="analyze", flow_run_name=lambda: run.stored.title, retries=0, persist_result=False
            )(analyze_run)
        analyze_run()
    except Interrupted:
        raise
    except Exception as error:
        run.workspace.listener.notice(
            f"Run {run.id[:8]} is complete, but its analysis is not: {without_resuming(str(error))}\n"
            f"To try again: slow-thinker analyze {run.id[:8]}"
        )


@flow(retries=0, persist_result=False)
def analyze(run: str, base: str | dict[str, Any] | None = None) -> str:
    """Pick this for a second opinion on a completed run: a model ranks its plans blind and comments on each.

    Args:
        run: The UUID of the run or of its flow run, a unique prefix of it, or `last`.
        base: A configuration file's path on the worker, or the settings themselves, with an `analyst`. Never a key.
    """
    read_dotenv()
    request = analysis_request(run, base)
    with Workspace() as workspace:
        analyze_standalone(workspace, request)
    return request.analysis.id
