"""A second opinion on a completed run."""

from typing import TYPE_CHECKING

import typer

from slow_thinker.cli import options

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace

app = typer.Typer()


@app.command()
def analyze(
    run: options.Run,
    base: options.Base = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Have a model rank a run's plans blind, comment on each, and say whether refining helped."""
    from slow_thinker.assessment.requests import analysis_request
    from slow_thinker.cli.assessment_view import show_analysis
    from slow_thinker.cli.progress import CallProgress
    from slow_thinker.service.local_flow import in_flow
    from slow_thinker.store.database import open_store
    from slow_thinker.store.records import load_run

    request = analysis_request(run, base, overrides or [])

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.analyze import analyze_standalone

        analyze_standalone(workspace, request)

    failure: BaseException | None = None
    try:
        with CallProgress(verbose=verbose) as progress:
            in_flow("analyze", request.run.title, progress, body)
    except (Exception, KeyboardInterrupt) as error:
        failure = error
    record = load_run(open_store(), request.run.id, texts=as_json)
    ended = [each for each in record.analyses if each.id == request.analysis.id and each.status != "running"]
    if failure and not ended:  # The record can't tell of it.
        raise failure
    show_analysis(record, ended[0], as_json=as_json)
    raise typer.Exit(ended[0].exit_code)
