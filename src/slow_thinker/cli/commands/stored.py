"""Looking at stored runs, and deleting them."""

from typing import TYPE_CHECKING, Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

if TYPE_CHECKING:
    from slow_thinker.models.deletion import Deletion

app = typer.Typer()

_LISTED = 30


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help=f"Not only the newest {_LISTED}.")] = False,
    as_json: options.Json = False,
) -> None:
    """List stored runs, newest first. With --json, all of them."""
    from slow_thinker.cli.console import note, print_json
    from slow_thinker.cli.views import show_runs
    from slow_thinker.service.stored import list_runs

    runs = list_runs(limit=None if everything or as_json else _LISTED + 1)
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
    from slow_thinker.service.stored import load_run

    show_run(load_run(run, texts=as_json), as_json=as_json)


@app.command()
def delete(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="RUN|STUDY...",
            help="UUIDs, unique prefixes, names of studies, or `last` for the last run.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first on a terminal.")] = False,
    compact: Annotated[
        bool, typer.Option("--compact", help="Only clear the databases of what was deleted earlier.")
    ] = False,
) -> None:
    """Remove runs or studies for good, with their reports and Prefect's history of them."""
    import sys

    from slow_thinker.cli.console import note, say
    from slow_thinker.service.deletion import compact_databases, delete_everywhere
    from slow_thinker.store.database import open_store
    from slow_thinker.store.deletion_scope import plan_deletion

    if bool(names) == compact:
        raise InputError("Name the runs or studies to delete, or give --compact alone.")
    store = open_store()
    if not names:
        compact_databases(store)
        return say("Compacted.")
    deletion = plan_deletion(store, names)
    if sys.stdin.isatty() and not yes:
        typer.confirm(f"Delete {_named(deletion)} for good?", abort=True, err=True)
    delete_everywhere(store, deletion, lambda text: note(text, "yellow"))
    say(f"Deleted {_named(deletion)}.")
    for ids, what in [
        (deletion.revision_ids, "Later revisions still quote the plan"),
        (deletion.same_case_run_ids, "Other runs still hold the same task, context or attachment"),
        (deletion.same_case_study_ids, "Studies still hold the case"),
    ]:
        if ids:
            more = f" and {len(ids) - _LISTED:,} more" if len(ids) > _LISTED else ""
            note(f"{what}: {' '.join(each[:8] for each in ids[:_LISTED])}{more}", "yellow")


def _named(deletion: "Deletion") -> str:
    from slow_thinker.cli.console import printable
    from slow_thinker.reports.formatting import counted

    if not deletion.studies:
        return ", ".join(run_id[:8] for run_id in deletion.run_ids)
    studies = ", ".join(f"study {id_[:8]} ({printable(name)})" for id_, name in deletion.studies.items())
    return f"{studies} and {counted(len(deletion.run_ids), 'run')}"
