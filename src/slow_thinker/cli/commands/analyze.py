"""A second opinion on a completed run."""

import typer

from slow_thinker.cli import options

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
    from slow_thinker.cli.assessment_view import show_analysis
    from slow_thinker.cli.progress import CallProgress
    from slow_thinker.service.assessments import analyze_run

    with CallProgress(verbose=verbose) as progress:
        record, analysis = analyze_run(run, base, overrides or [], progress)
    show_analysis(record, analysis, as_json=as_json)
    raise typer.Exit(analysis.exit_code)
