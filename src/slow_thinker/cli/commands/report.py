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
    from slow_thinker.reports.publishing import publish_library, publish_run
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import find_run, list_runs, load_run
    from slow_thinker.store.studies import list_studies
    from slow_thinker.studies.publishing import refresh_studies

    store = open_store()
    if run is None:
        for each in track(
            list_runs(store), "Reports", console=err, transient=True, disable=not err.is_terminal
        ):
            publish_run(store, each.id)
        refresh_studies(store, [study.id for study in list_studies(store)], note)
        page = publish_library(store)
    else:
        record = load_run(store, find_run(store, run), texts=False)
        page = publish_run(store, record.id)
        refresh_studies(store, [record.cell.study_id] if record.cell else [], note)
        publish_library(store)
    say(str(page))
    if open_it and not webbrowser.open(page.as_uri()):
        note("No browser could be started. Open that file yourself.")
