"""Writing reports from what is stored. This needs no flow, so `report` and `import` use it too."""

from pathlib import Path

from slow_thinker.reports.pages import write_library, write_run_report
from slow_thinker.store.database import Store
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import list_studies


def publish_run(store: Store, run_id: str) -> Path:
    return write_run_report(load_run(store, run_id))


def publish_library(store: Store) -> Path:
    return write_library(list_runs(store), list_studies(store))
