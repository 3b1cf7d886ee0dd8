"""Writing reports from what is stored. This needs no flow, so `report` and `import` use it too."""

from pathlib import Path

from slow_thinker.models.home import library_path, run_report_path
from slow_thinker.reports.pages import write_library, write_run_report
from slow_thinker.store.database import Store
from slow_thinker.store.deletion import delete_runs
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import list_studies


def publish_run(store: Store, run_id: str) -> Path:
    return write_run_report(load_run(store, run_id))


def publish_library(store: Store) -> Path:
    return write_library(list_runs(store), list_studies(store))


def delete_with_reports(store: Store, run_ids: list[str]) -> None:
    delete_runs(store, run_ids)
    for run_id in run_ids:
        run_report_path(run_id).unlink(missing_ok=True)
    if library_path().exists():
        publish_library(store)
