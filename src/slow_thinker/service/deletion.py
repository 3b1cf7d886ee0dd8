"""Deleting runs and studies from every place that holds their text. This needs no flow."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from slow_thinker.home import library_path, reports_folder, run_report_path, study_report_path
from slow_thinker.models.deletion import Deletion
from slow_thinker.models.errors import SlowThinkerError, StoreError
from slow_thinker.reports.publishing import publish_library
from slow_thinker.runtime.orchestration.home_history import clear_logs, delete_home_history, history_path
from slow_thinker.runtime.orchestration.server import prefect_server
from slow_thinker.store.compaction import compact
from slow_thinker.store.database import Store
from slow_thinker.store.deletion import delete_runs
from slow_thinker.studies.publishing import refresh_studies

_ABANDONED_AFTER_S = 10


def delete_everywhere(store: Store, deletion: Deletion, notice: Callable[[str], None]) -> None:
    """Prefect's history goes first: while the runs are still in the store, an interrupted deletion can be retried."""
    held_at_home = delete_home_history(deletion)
    _delete_other_history(deletion, held_at_home, notice)
    delete_runs(store, deletion.run_ids, deletion.studies)

    had_library = library_path().exists()
    changed_studies = {cell.study_id for cell in deletion.cells.values()}
    later_firings = _pages_naming({*deletion.studies, *changed_studies})
    _delete_reports(deletion.run_ids, {*deletion.studies, *changed_studies})
    clear_logs()
    try:
        compact_databases(store)
    finally:
        refresh_studies(store, [*changed_studies, *later_firings], notice)
        if had_library:
            publish_library(store)


def _pages_naming(study_ids: set[str]) -> list[str]:
    """The studies whose trend shows one of these."""
    pages = study_report_path("any").parent.glob("*.html") if study_ids else []
    texts = ((page.stem, page.read_text("utf-8")) for page in pages)
    return [study_id for study_id, text in texts if any(each in text for each in study_ids)]


def compact_databases(store: Store) -> None:
    failures = []
    for path in [Path(str(store.name)), history_path()] if store.is_sqlite else [history_path()]:
        try:
            if path.exists():
                compact(path)
        except StoreError as error:
            failures.append(str(error))
    if failures:
        raise StoreError(
            f"The records are deleted, but {' '.join(failures)} Close other programs that use it or free some"
            " disk space, then run `slow-thinker delete --compact`."
        )


def _delete_reports(run_ids: list[str], study_ids: set[str]) -> None:
    """Also delete the pages due to be rewritten, in case that fails, and temporary files of killed processes."""
    paths = [library_path(), *map(run_report_path, run_ids)]
    for page in map(study_report_path, study_ids):
        paths += page.parent.glob(f"{page.stem}.*")
    for draft in reports_folder().rglob(".*.tmp"):
        with suppress(FileNotFoundError):  # Its writer has just finished.
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                paths.append(draft)
    for path in paths:
        path.unlink(missing_ok=True)


def _delete_other_history(deletion: Deletion, held_at_home: set[str], notice: Callable[[str], None]) -> None:
    import httpx  # These are slow to import.

    from slow_thinker.runtime.orchestration.connection import configured_url
    from slow_thinker.runtime.orchestration.server_history import delete_server_history

    left = {id_: url for id_, url in deletion.flow_run_urls.items() if id_ not in held_at_home}
    if url := configured_url():
        server = f"The Prefect server at {httpx.URL(url).copy_with(userinfo=b'')}"
        try:
            with prefect_server(notice):
                cleared = delete_server_history(deletion)
        except (SlowThinkerError, httpx.HTTPError):
            notice(f"{server} can't be reached, or refused. What it holds of these runs was not deleted.")
        else:
            left = {id_: url for id_, url in left.items() if id_ not in cleared}
            if cleared:
                notice(
                    f"{server} has deleted its history of them, except for events, which its API can't delete."
                    " They hold the title and any errors until they expire, by default after a week."
                )
    if left:
        pages = ", ".join(url or id_ for id_, url in left.items())
        notice(f"Prefect's history was not found here. If a server still has it, delete it there: {pages}")
