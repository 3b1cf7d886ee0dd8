"""Writing a run's report and the library."""

from pathlib import Path

from slow_thinker.files import write_atomically
from slow_thinker.home import library_path, run_report_path
from slow_thinker.models.run import RunRecord, RunSummary
from slow_thinker.models.study import StudyRecord
from slow_thinker.reports.library.view import library_context
from slow_thinker.reports.rendering import render_page
from slow_thinker.reports.run.run_view import run_context

__all__ = ["render_page", "write_library", "write_run_report"]


def write_run_report(run: RunRecord, study_name: str | None = None) -> Path:
    page = render_page("run/page.html", **run_context(run, study_name))
    return write_atomically(run_report_path(run.id), page)


def write_library(
    runs: list[RunSummary], studies: list[StudyRecord], tasks: dict[str, str] | None = None
) -> Path:
    return write_atomically(
        library_path(), render_page("library/page.html", **library_context(runs, studies, tasks))
    )
