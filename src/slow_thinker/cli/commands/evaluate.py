"""Adding scores to stored runs."""

from typing import TYPE_CHECKING, Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace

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
    from slow_thinker.assessment.requests import evaluation_request
    from slow_thinker.cli.assessment_view import show_scores
    from slow_thinker.cli.progress import CallProgress
    from slow_thinker.service.local_flow import in_flow
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import list_runs, load_run
    from slow_thinker.store.studies import find_study

    if bool(runs) == (study is not None):
        raise InputError("Give either some runs or --study ID. See `slow-thinker evaluate --help`.")
    store = open_store()
    study_id = None if study is None else find_study(store, study)
    if study_id:
        runs = [each.id for each in reversed(list_runs(store, study_id=study_id))]
    request = evaluation_request(runs or [], base, overrides or [], replace=replace)

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.evaluate import evaluate_runs

        evaluate_runs(workspace, request)

    with CallProgress(verbose=verbose) as progress:
        in_flow("evaluate", "evaluate", progress, body, busy=study is not None)
    records = [load_run(store, run_id, texts=False) for run_id in request.run_ids]
    names = [each.name for each in request.given.evaluators]
    show_scores(records, names, as_json=as_json)
    if any(each.value is None and each.evaluator in names for run in records for each in run.scores):
        raise typer.Exit(1)
