"""Moving runs out of the store and into it."""

from collections.abc import Callable
from pathlib import Path

from slow_thinker.files import write_atomically
from slow_thinker.models.errors import InputError
from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.reports.run import handoff, verdict
from slow_thinker.service.stored import load_run
from slow_thinker.store.database import open_store
from slow_thinker.store.exporting import export_folder
from slow_thinker.store.importing import read_export, run_folders
from slow_thinker.store.runs import import_run


def export_run(run: str, folder: Path | None) -> Path:
    """The whole run, as a folder that `import_runs` reads."""
    record = load_run(run)
    if folder is None:
        raise InputError(f"Name a folder to export into: slow-thinker export {record.id[:8]} DIR")
    return export_folder(record, folder)


def plan_document(run: str, kind: str, letter: str | None, warn: Callable[[str], None]) -> tuple[str, str]:
    """The text and usual file name of the selected plan, or of the finalist with that letter."""
    record = load_run(run, texts=False)
    finalist = handoff.other_finalist(record, letter)
    text = handoff.document(record, kind, finalist)
    for warning in verdict.warnings(record, finalist):
        warn(warning)
    return text, handoff.file_name(record, kind, finalist)


def write_document(path: Path, text: str, *, force: bool) -> Path:
    if path.exists() and not force and not handoff.is_unedited_export(open_store(), path):
        raise InputError(
            f"{path} exists, and is not an export as Slow Thinker wrote it. Name another file, or add --force"
            " to replace it."
        )
    return write_atomically(path, text)


def import_runs(
    folder: Path, on_run: Callable[[str, Path | None], None], notice: Callable[[str], None]
) -> None:
    """`on_run` gets each run's id and its new report, or None if the run was stored already."""
    from slow_thinker.studies.publishing import refresh_studies  # Slow to import, and `export` needs none.

    folders = run_folders(folder)
    # All are checked before any is stored, and read twice so that only one is in memory.
    for each in folders:
        read_export(each)
    store = open_store()
    study_ids = []
    try:
        for record in map(read_export, folders):
            is_new = import_run(store, record)
            study_ids += [record.cell.study_id] if is_new and record.cell else []
            on_run(record.id, publish_run(store, record.id) if is_new else None)
    finally:
        refresh_studies(store, study_ids, notice)
    publish_library(store)
