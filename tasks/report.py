"""The run's report, the library, and the artifacts in the Prefect UI."""

from collections.abc import Iterable

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from slow_thinker.models.run import StudyCell
from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.reports.run.summary import markdown_summary, vote_table
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run
from slow_thinker.studies.publishing import refresh_studies
from slow_thinker.runtime.stages import STORE_WRITE, stage


def report(run: Session, *, standalone: bool) -> None:
    """A report that fails doesn't fail the run. A study writes its own artifacts, and the library once."""
    if not standalone and run.workspace.gateway.cancelled.is_set():
        return  # Dozens of reports would hold Ctrl-C up, and resuming writes them.
    try:
        write_reports(run, standalone)
    except Exception as error:
        run.workspace.listener.notice(
            f"The report could not be written: {error}. Try `slow-thinker report {run.id}`."
        )
    if standalone:
        report_studies(run.workspace, [run.stored.cell])


def report_studies(workspace: Workspace, cells: Iterable[StudyCell | None]) -> None:
    """Bring the pages and exports of these runs' studies up to date."""
    refresh_studies(workspace.store, (cell.study_id for cell in cells if cell), workspace.listener.notice)


@stage(STORE_WRITE, "report{run.suffix}")
def write_reports(run: Session, standalone: bool) -> None:
    store = run.workspace.store
    if run.config.generate_report:
        publish_run(store, run.id)
        if standalone:
            publish_library(store)
    if standalone:
        record = load_run(store, run.id, texts=False)
        create_markdown_artifact(
            markdown_summary(record), key="run-summary", description="The plan and its report"
        )
        if record.votes:
            create_table_artifact(vote_table(record), key="run-votes", description="The votes")
