"""Moving runs out of the store and into it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from slow_thinker.cli import options
from slow_thinker.cli.commands.report import report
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
    from slow_thinker.service.transfer import export_run, plan_document, write_document

    chosen, is_file = _format(path, kind)
    if chosen == "json" and letter is not None:
        raise InputError("--plan needs --format md or --format csv. The JSON export holds every plan.")
    if chosen == "json":
        return say(str(export_run(run, path)))
    text, name = plan_document(run, chosen, letter, lambda warning: note(warning, "yellow"))
    if path is None:
        return typer.echo(text, nl=False)
    say(str(write_document(path if is_file else path / name, text, force=force or not is_file)))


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
    open_it: Annotated[bool, typer.Option("--open", help="Open the last run's report in a browser.")] = False,
) -> None:
    """Store runs that `export` wrote, and write their reports. Nothing in the folder is run."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.service.transfer import import_runs

    run_ids = []

    def show(run_id: str, page: Path | None) -> None:
        run_ids.append(run_id)
        say(f"Imported {run_id}: {page}" if page else f"{run_id} is stored already, and was left as it is.")

    import_runs(folder, show, note)
    if open_it:
        report(run_ids[-1], open_it=True)
