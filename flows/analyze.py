"""The analyst: a blind second opinion on a completed run. It changes nothing in the run."""

from typing import Any

from prefect import flow

from slow_thinker.runtime.job import without_resuming
from slow_thinker.assessment.requests import AnalysisRequest, analysis_request, new_analysis
from slow_thinker.env_file import read_dotenv
from slow_thinker.models.errors import Interrupted
from slow_thinker.runtime.orchestration.flow_runs import label_flow_run
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run
from slow_thinker.assessment.analyst import (
    Analyst,
    compare_and_comment,
    prepare_analyst,
    rank_drafts,
    rank_finalists,
    store_progress,
)
from slow_thinker.tasks.report import report, report_studies


def run_analysis(analyst: Analyst) -> None:
    """One analysis, as tasks of the current flow run."""
    with analyst:
        store_progress(analyst)
        rank_finalists(analyst)
        rank_drafts(analyst)
        store_progress(analyst)
        compare_and_comment(analyst)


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
        report(analyst, standalone=False)
        report_studies(workspace, [run.cell])


def analyze_if_configured(run: Session, *, standalone: bool) -> None:
    """A failed analysis doesn't fail the run. A study gets no subflows, which would overload the server."""
    if (config := run.config.analyst) is None:
        return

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
    """A model ranks a completed run's plans blind, comments on each, and says whether refining helped.

    Args:
        run: The run's UUID, a unique prefix of it, or `last`.
        base: A configuration file's path on the worker, or the settings themselves, with an `analyst`. Never a key.
    """
    read_dotenv()
    request = analysis_request(run, base)
    with Workspace() as workspace:
        analyze_standalone(workspace, request)
    return request.analysis.id
