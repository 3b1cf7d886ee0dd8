"""Moving runs out of the store and into it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

app = typer.Typer()


@app.command()
def export(
    run: options.Run,
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Where to write. Without it, md and csv go to standard output."),
    ] = None,
    kind: Annotated[
        Literal["json", "md", "csv"],
        typer.Option("--format", help="json: the whole run. md: the plan as a checklist. csv: its steps."),
    ] = "json",
) -> None:
    """Write a run as a folder that `import` reads, or its plan as Markdown or CSV."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.files import write_atomically
    from slow_thinker.reports.run.steps_csv import steps_csv
    from slow_thinker.reports.run.summary import markdown_checklist
    from slow_thinker.reports.run.verdict import warnings
    from slow_thinker.store.database import open_store
    from slow_thinker.store.exporting import export_folder
    from slow_thinker.store.records import find_run, load_run

    if folder is not None and folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to export into.")
    store = open_store()
    record = load_run(store, find_run(store, run), texts=kind == "json")
    if kind == "json":
        if folder is None:
            raise InputError(f"Name a folder to export into: slow-thinker export {record.id[:8]} DIR")
        return say(str(export_folder(record, folder)))
    if record.plan is None:
        raise InputError(
            f"Run {record.id[:8]} has no plan. Resume it, or export all of it with --format json."
        )
    for warning in warnings(record):
        note(warning, "yellow")
    text = markdown_checklist(record) if kind == "md" else steps_csv(record, record.plan)
    if folder is None:
        return typer.echo(text, nl=False)
    say(str(write_atomically(folder / f"{record.id}.{kind}", text)))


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
