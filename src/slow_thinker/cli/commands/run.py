"""Making a run, or finishing one."""

from typing import TYPE_CHECKING, Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError, Interrupted

if TYPE_CHECKING:
    from slow_thinker.models.run import RunRequest

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True})
def run(
    context: typer.Context,
    case: Annotated[
        str | None, typer.Argument(metavar="CASE", help="A JSON, YAML, Markdown or text file.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The task itself, in place of a CASE; `-` reads stdin.")
    ] = None,
    attach: Annotated[
        list[str] | None,
        typer.Option(
            "--attach",
            "-a",
            metavar="PATH",
            help="A file, folder, quoted pattern, or `-` for stdin. Can be repeated.",
        ),
    ] = None,
    models: options.Models = None,
    base: options.Base = None,
    overrides: options.Set = None,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="RUN", help="Revise this run's plan. Needs --feedback or --answer."),
    ] = None,
    feedback: Annotated[str | None, typer.Option(metavar="TEXT", help="What to change in that plan.")] = None,
    answer: Annotated[
        list[str] | None,
        typer.Option(metavar="N=TEXT", help="Answer that plan's question N. Can be repeated."),
    ] = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Draft, refine and vote on a plan. The word `run` can be left out."""
    from slow_thinker.cli import run_input
    from slow_thinker.runtime.requests import new_request, revision_request

    if (start_from is None) != (feedback is None and not answer):
        raise InputError('--from and --feedback go together: --from last --feedback "Cut this to two weeks".')
    if context.args or sum(source is not None for source in (case, task, start_from)) != 1:
        hint = " Each file needs its own -a, and a pattern needs quotes: -a 'src/*.py'." if attach else ""
        raise InputError(
            f'Give one of a CASE file, --task "TEXT" and --from RUN.{hint} See `slow-thinker run --help`.'
        )
    run_input.check_one_reader(task, feedback, *(attach or []))
    attachments = run_input.attachments(attach or [])
    if start_from is not None:
        request = revision_request(
            start_from,
            run_input.text_or_stdin(feedback or ""),
            base,
            overrides or [],
            answers=run_input.answers(answer or []),
            attachments=attachments,
            models=models or [],
        )
    else:
        source = {"task": run_input.text_or_stdin(task or "")} if case is None else case
        request = new_request(source, base, overrides or [], attachments=attachments, models=models or [])
    if dry_run:
        from slow_thinker.cli.console import note

        for line in request.notes:  # Before the slow imports.
            note(line, "yellow")
        from slow_thinker.cli.views import show_estimate
        from slow_thinker.service.estimates import estimate_run

        return show_estimate(estimate_run(request, note), runs=1, as_json=as_json)
    _carry_out(request, as_json=as_json, verbose=verbose)


@app.command()
def resume(
    run: options.Run,
    overrides: options.Set = None,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
) -> None:
    """Finish an interrupted, killed or failed run.

    A completed run asks the voters that never answered, and selects again. No stored answer is paid for twice.
    """
    from slow_thinker.cli.console import note
    from slow_thinker.cli.views import show_run
    from slow_thinker.protocol.faults import is_resumable
    from slow_thinker.runtime.requests import resume_request
    from slow_thinker.service.stored import load_run

    record = load_run(run)
    if not is_resumable(record):
        note(f"Run {record.id[:8]} is complete already.")
        show_run(record, as_json=as_json)
        raise typer.Exit(record.exit_code)
    _carry_out(resume_request(record, overrides or []), as_json=as_json, verbose=verbose)


def _carry_out(request: "RunRequest", *, as_json: bool, verbose: bool) -> None:
    from slow_thinker.cli.progress import CallProgress, RunProgress
    from slow_thinker.cli.views import show_footer, show_run
    from slow_thinker.service.local_flow import run_locally

    progress = CallProgress(verbose=verbose) if as_json else RunProgress(verbose=verbose)
    try:
        with progress:
            record = run_locally(request, progress)
    except KeyboardInterrupt:  # Typer would exit without a word, or any JSON.
        raise Interrupted from None
    if isinstance(progress, RunProgress) and progress.has_shown_plan:
        show_footer(record)
    else:
        show_run(record, as_json=as_json)
    raise typer.Exit(record.exit_code)
