"""A study's findings: its page, its exports and its artifact in the Prefect UI."""

from prefect.artifacts import create_markdown_artifact

from slow_thinker.models.study_outcome import StudyResults
from slow_thinker.reports.run.summary import markdown_text
from slow_thinker.reports.study.page import study_markdown
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.database import StoreBusy
from slow_thinker.studies.publishing import publish_study

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


@stage(RETRY, "report study")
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
