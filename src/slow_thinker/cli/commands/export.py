"""Moving runs out of the store and into it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

app = typer.Typer()


_KINDS = {".md": "md", ".markdown": "md", ".csv": "csv"}


@app.command()
def export(
    run: options.Run,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PATH]",
            help="A folder, or a file such as plan.md or steps.csv. Without it, md and csv go to standard output.",
        ),
    ] = None,
    kind: Annotated[
        Literal["json", "md", "csv"] | None,
        typer.Option(
            "--format",
            help="json: the whole run. md: the plan as a document. csv: its steps. Default: by the file's"
            " suffix, or else json.",
        ),
    ] = None,
    letter: Annotated[
        str | None,
        typer.Option("--plan", metavar="LETTER", help="Another finalist than the selected plan, such as B."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file, whatever it holds.")] = False,
) -> None:
    """Write a run as a folder that `import` reads, or its plan as Markdown or CSV."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.files import write_atomically
    from slow_thinker.reports.run import handoff, verdict
    from slow_thinker.store.database import open_store
    from slow_thinker.store.exporting import export_folder
    from slow_thinker.store.records import find_run, load_run

    chosen, is_file = _format(path, kind)
    if chosen == "json" and letter is not None:
        raise InputError("--plan needs --format md or --format csv. The JSON export holds every plan.")
    store = open_store()
    record = load_run(store, find_run(store, run), texts=chosen == "json")
    if chosen == "json":
        if path is None:
            raise InputError(f"Name a folder to export into: slow-thinker export {record.id[:8]} DIR")
        return say(str(export_folder(record, path)))
    finalist = handoff.other_finalist(record, letter)
    text = handoff.document(record, chosen, finalist)
    if path and is_file and path.exists() and not force and not handoff.is_unedited_export(store, path):
        raise InputError(
            f"{path} exists, and is not an export as Slow Thinker wrote it. Name another file, or add --force"
            " to replace it."
        )
    for warning in verdict.warnings(record, finalist):
        note(warning, "yellow")
    if path is None:
        return typer.echo(text, nl=False)
    say(str(write_atomically(path if is_file else path / handoff.file_name(record, chosen, finalist), text)))


def _format(path: Path | None, asked: str | None) -> tuple[str, bool]:
    """The format to write, and whether the path names a file."""
    if path is None or path.is_dir():
        return asked or "json", False
    by_suffix = _KINDS.get(path.suffix.lower())
    if by_suffix and asked not in (None, by_suffix):
        raise InputError(f"{path} names a {by_suffix} file, but --format is {asked}. Leave --format out.")
    if by_suffix or (asked in ("md", "csv") and path.suffix.lower() == ".txt"):
        return by_suffix or asked or "md", True
    if path.exists():
        raise InputError(
            f"{path} is a file. Name a folder to export into, or a file that ends in .md or .csv."
        )
    return asked or "json", False


@app.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or one that holds several.")],
) -> None:
    """Store runs that `export` wrote, and write their reports. Nothing in the folder is run."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.reports.publishing import publish_library, publish_run
    from slow_thinker.store.database import open_store
    from slow_thinker.store.importing import read_export, run_folders
    from slow_thinker.store.runs import import_run
    from slow_thinker.studies.publishing import refresh_studies

    folders = run_folders(folder)
    # All are checked before any is stored, and read twice so that only one is in memory.
    for each in folders:
        read_export(each)
    store = open_store()
    study_ids = []
    try:
        for record in map(read_export, folders):
            if import_run(store, record):
                study_ids += [record.cell.study_id] if record.cell else []
                say(f"Imported {record.id}: {publish_run(store, record.id)}")
            else:
                say(f"{record.id} is stored already, and was left as it is.")
    finally:
        refresh_studies(store, study_ids, note)
    publish_library(store)
