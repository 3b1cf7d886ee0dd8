"""The run's report, the library, and the artifacts in the Prefect UI."""

import threading

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.reports.run.summary import markdown_summary, vote_table
from slow_thinker.runtime.job import Job
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.store.database import StoreBusy
from slow_thinker.store.records import load_run
from slow_thinker.studies.closing import report_studies

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])

# Rendering is pure Python. Several reports at once would only hold up the storing of other runs' replies.
_rendering = threading.Lock()


@stage(RETRY, "report{run.suffix}")
def report(run: Session | Job, standalone: bool) -> None:
    store, run_id = run.workspace.store, run.stored.id
    if run.stored.config.generate_report:
        with _rendering:
            if not _is_left_for_resume(run, standalone):
                publish_run(store, run_id)
        if standalone:
            publish_library(store)
    if standalone:
        record = load_run(store, run_id, texts=False)
        create_markdown_artifact(
            markdown_summary(record), key="run-summary", description="The plan and its report"
        )
        if record.votes:
            create_table_artifact(vote_table(record), key="run-votes", description="The votes")


def try_report(run: Session | Job, *, standalone: bool) -> None:
    """A report that fails doesn't fail the run. A study writes its own artifacts, and the library once."""
    if _is_left_for_resume(run, standalone):
        return
    try:
        report(run, standalone)
    except Exception as error:
        run.workspace.listener.notice(
            f"The report could not be written: {error}. Try `slow-thinker report {run.stored.id}`."
        )
    if standalone:
        report_studies(run.workspace, [run.stored.cell])


def _is_left_for_resume(run: Session | Job, standalone: bool) -> bool:
    """A study's dozens of reports would hold Ctrl-C up."""
    return not standalone and run.workspace.gateway.cancelled.is_set()
