"""A question about a plan."""

from typing import Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import Interrupted

app = typer.Typer()


@app.command()
def ask(
    run: options.Run,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes; `-` reads stdin.")],
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", metavar="MODEL", help="Who answers. Default: the plan's author."),
    ] = None,
    base: options.Base = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Ask about a run's plan, in one call. The answer is stored, and the next question remembers it."""
    from slow_thinker.assessment.follow_up import follow_up_request
    from slow_thinker.cli.console import note, print_json, say
    from slow_thinker.cli.progress import CallProgress
    from slow_thinker.cli.run_input import text_or_stdin
    from slow_thinker.reports.formatting import cost
    from slow_thinker.service.follow_ups import ask_locally

    request = follow_up_request(run, text_or_stdin(question), base, overrides or [], model)
    try:
        with CallProgress(verbose=verbose) as progress:
            answered = ask_locally(request, progress)
    except KeyboardInterrupt:  # Typer would exit without a word.
        raise Interrupted from None
    if as_json:
        return print_json(answered)
    say(answered.answer or "")
    note(f"Answered by {answered.model}. Cost: {cost(answered.usage)}.")
