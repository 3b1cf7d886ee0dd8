"""Writing reports from what is stored. This needs no flow, so `report` and `import` use it too."""

from pathlib import Path

from slow_thinker.reports.pages import write_library, write_run_report
from slow_thinker.store.database import Store
from slow_thinker.store.lookups import study_name, tasks_by_prompt
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import list_studies


def publish_run(store: Store, run_id: str) -> Path:
    run = load_run(store, run_id)
    return write_run_report(run, study_name(store, run.cell.study_id) if run.cell else None)


def publish_library(store: Store) -> Path:
    return write_library(list_runs(store), list_studies(store), tasks_by_prompt(store))
