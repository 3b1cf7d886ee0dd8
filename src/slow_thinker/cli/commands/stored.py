"""Looking at stored runs, and deleting them."""

import gc
from typing import Annotated

import typer

from slow_thinker.cli import options

app = typer.Typer()

_LISTED = 30


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help=f"Not only the newest {_LISTED}.")] = False,
    as_json: options.Json = False,
) -> None:
    """List stored runs, newest first. With --json, all of them."""
    gc.disable()  # All that it makes is needed until it ends.
    from slow_thinker.cli.console import note, print_json
    from slow_thinker.cli.views import show_runs
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import list_runs

    runs = list_runs(open_store(), limit=None if everything or as_json else _LISTED + 1)
    if as_json:
        print_json(runs)
    elif not runs:
        note('No runs yet. Make one: slow-thinker --task "Plan a move to a new office"')
    elif everything or len(runs) <= _LISTED:
        show_runs(runs)
    else:
        show_runs(runs[:_LISTED])
        note("Older runs are left out; --all lists them.", "dim")


@app.command()
def show(run: options.Run, as_json: options.Json = False) -> None:
    """Print a stored run's plan, how it was decided and what it cost."""
    from slow_thinker.cli.views import show_run
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import find_run, load_run

    store = open_store()
    show_run(load_run(store, find_run(store, run), texts=as_json), as_json=as_json)


@app.command()
def delete(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="UUIDs, unique prefixes, or `last`.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first on a terminal.")] = False,
) -> None:
    """Remove runs and their reports for good."""
    import sys

    from slow_thinker.cli.console import say
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import find_run
    from slow_thinker.tasks.publishing import delete_with_reports

    store = open_store()
    run_ids = list(dict.fromkeys(find_run(store, run) for run in runs))
    named = ", ".join(run_id[:8] for run_id in run_ids)
    if sys.stdin.isatty() and not yes:
        typer.confirm(f"Delete {named} for good?", abort=True, err=True)
    delete_with_reports(store, run_ids)
    say(f"Deleted {named}.")
