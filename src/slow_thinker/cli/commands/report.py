"""Writing reports again from what is stored."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(
    run: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help="A UUID, a unique prefix of it, or `last`. Default: every run."),
    ] = None,
    open_it: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
) -> None:
    """Write a run's HTML report, or every run's, their studies' pages, and the library. Prints the page's path."""
    import webbrowser

    from rich.progress import track

    from slow_thinker.cli.console import err, note, say
    from slow_thinker.service.publishing import write_all_reports, write_report

    if run is None:
        page = write_all_reports(
            note,
            lambda runs: track(runs, "Reports", console=err, transient=True, disable=not err.is_terminal),
        )
    else:
        page = write_report(run, note)
    say(str(page))
    if open_it and not webbrowser.open(page.as_uri()):
        note("No browser could be started. Open that file yourself.")
