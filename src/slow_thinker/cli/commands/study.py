"""Running studies, and looking at stored ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

if TYPE_CHECKING:
    from slow_thinker.models.study import StudyRequest
    from slow_thinker.models.study_outcome import StudyOutcome

app = typer.Typer()

Export = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Copy the CSV and JSON Lines files to this folder.")
]


@app.command()
def study(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A study, as JSON or YAML.")],
    new: Annotated[
        bool, typer.Option("--new", help="Start afresh, even if this study is unfinished.")
    ] = False,
    extend: Annotated[
        bool,
        typer.Option(
            "--extend", help="Add the new cases, arms and repeats to the latest study of this name."
        ),
    ] = False,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Run only the first N cases, as a pilot.")
    ] = None,
    overrides: options.Set = None,
    export: Export = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Run every case in every arm, and compare the arms. An unfinished study is resumed."""
    from slow_thinker.studies.design import study_request

    request = study_request(file, new=new, extend=extend, limit=limit, overrides=overrides or ())
    if dry_run:
        return _estimate(request, as_json=as_json)
    _make_folder(export)

    from slow_thinker.cli.study_progress import StudyProgressView
    from slow_thinker.service.studies import study_locally

    with StudyProgressView(request.max_concurrent_runs * request.shards) as progress:
        outcome = study_locally(request, progress)
    _finish(outcome, export, as_json=as_json)


@app.command()
def studies(
    study: Annotated[
        str | None,
        typer.Argument(metavar="[STUDY]", help="A UUID, a unique prefix of it, a name, or `last`."),
    ] = None,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="A second study, to compare with the first.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="ARM", help="Compare the arms with this one.")
    ] = None,
    split_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give the results for each value of this column.")
    ] = None,
    export: Export = None,
    as_json: options.Json = False,
) -> None:
    """List the studies, show one and write its report and exports again, or compare two. Nothing is run."""
    from slow_thinker.cli.comparison_view import show_comparison
    from slow_thinker.cli.console import note
    from slow_thinker.cli.study_view import show_studies
    from slow_thinker.service.studies import compare_studies, find_study, list_studies, republish

    if study is None:
        if export:
            raise InputError("--export needs a study: slow-thinker studies last --export DIR.")
        if baseline or split_by:
            raise InputError("--baseline and --split-by need a study, such as `last`.")
        return show_studies(list_studies(), as_json=as_json)
    if other is not None:
        if export or baseline or split_by:
            raise InputError(
                "--export, --baseline and --split-by take one study. To save a comparison, use --json."
            )
        return show_comparison(compare_studies(study, other), as_json=as_json)
    study_id = find_study(study)
    _make_folder(export)
    outcome = republish(study_id, lambda text: note(text, "yellow"), baseline=baseline, split_by=split_by)
    _finish(outcome, export, as_json=as_json)


def _estimate(request: "StudyRequest", *, as_json: bool) -> None:
    from slow_thinker.cli.console import note
    from slow_thinker.cli.study_view import show_study_estimate
    from slow_thinker.service.estimates import estimate_arms
    from slow_thinker.service.studies import estimate_caveats, left_to_do
    from slow_thinker.studies.design import uneven_checker

    if warning := uneven_checker(request.design):
        note(warning, "yellow")
    for text in request.notes:
        note(text, "yellow")
    for caveat in estimate_caveats(request):
        note(caveat)
    request, pairs = left_to_do(request)
    show_study_estimate(request.design, estimate_arms(request, note), pairs, as_json=as_json)


def _make_folder(folder: Path | None) -> None:
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--export: {folder} can't be used as a folder: {error.strerror}.") from None


def _finish(outcome: "StudyOutcome", export: Path | None, *, as_json: bool) -> None:
    from slow_thinker.cli.console import note
    from slow_thinker.cli.study_view import show_outcome
    from slow_thinker.studies.publishing import copy_exports

    try:
        for copy in copy_exports(outcome, export) if export else []:
            note(f"Exported {copy}")
    except OSError as error:
        note(f"The exports could not be copied: {error}.", "red")
        outcome = outcome.model_copy(update={"exit_code": outcome.exit_code or 1})
    show_outcome(outcome, as_json=as_json)
    raise typer.Exit(outcome.exit_code)
