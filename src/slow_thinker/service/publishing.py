"""Writing reports again from what is stored."""

from collections.abc import Callable, Iterable
from pathlib import Path

from slow_thinker.models.run import RunSummary
from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.store.database import open_store
from slow_thinker.store.records import find_run, list_runs, load_run
from slow_thinker.store.studies import list_studies
from slow_thinker.studies.publishing import refresh_studies


def write_report(run: str, notice: Callable[[str], None]) -> Path:
    """Also its study's page and the library. Gives the run's page."""
    store = open_store()
    record = load_run(store, find_run(store, run), texts=False)
    page = publish_run(store, record.id)
    refresh_studies(store, [record.cell.study_id] if record.cell else [], notice)
    publish_library(store)
    return page


def write_all_reports(
    notice: Callable[[str], None], track: Callable[[list[RunSummary]], Iterable[RunSummary]] = iter
) -> Path:
    """Gives the library's page. `track` wraps the list of runs, to show progress."""
    store = open_store()
    for each in track(list_runs(store)):
        publish_run(store, each.id)
    refresh_studies(store, [study.id for study in list_studies(store)], notice)
    return publish_library(store)
