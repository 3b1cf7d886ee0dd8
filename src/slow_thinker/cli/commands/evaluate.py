"""Adding scores to stored runs."""

from typing import Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

app = typer.Typer()


@app.command()
def evaluate(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="RUN...", help="UUIDs, unique prefixes, or `last`.")
    ] = None,
    study: Annotated[
        str | None,
        typer.Option(
            "--study", metavar="ID", help="All runs of a study: its id, a prefix, its name or `last`."
        ),
    ] = None,
    base: options.Base = None,
    overrides: options.Set = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make anew the scores that are stored under the same names.")
    ] = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Score stored runs with the evaluators of a --base file, without running them again."""
    from slow_thinker.cli.assessment_view import show_scores
    from slow_thinker.cli.progress import CallProgress
    from slow_thinker.service.assessments import runs_of_study, score_runs

    if bool(runs) == (study is not None):
        raise InputError("Give either some runs or --study ID. See `slow-thinker evaluate --help`.")
    chosen = (runs or []) if study is None else runs_of_study(study)
    with CallProgress(verbose=verbose) as progress:
        records, names = score_runs(chosen, base, overrides or [], progress, replace=replace)
    show_scores(records, names, as_json=as_json)
    if any(each.value is None and each.evaluator in names for run in records for each in run.scores):
        raise typer.Exit(1)
