"""The `slow-thinker` command."""

import gc
import io
import sys
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer.core import TyperGroup

from slow_thinker.cli.commands import (
    analyze,
    ask,
    cases,
    evaluate,
    export,
    mcp,
    report,
    run,
    serve,
    setup,
    stored,
    study,
)
from slow_thinker.env_file import read_dotenv
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.runtime.orchestration.server import stop_servers
from slow_thinker.service.failures import expected_error
from slow_thinker.service.process import set_up_process

app = typer.Typer(
    name="slow-thinker",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # They print local variables, which may hold keys.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in (run, ask, stored, report, export, analyze, evaluate, study, cases, setup, serve, mcp):
    app.add_typer(_module.app)

_OWN_OPTIONS = {"-h", "--help", "--version", "--install-completion", "--show-completion"}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"slow-thinker {version('slow-thinker')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Several language models draft a plan, refine it after reading each other's, and vote.

    \b
      slow-thinker CASE [--base FILE]    plan the task in a file
      slow-thinker --task "TEXT"         or give it in words
    """


def program() -> TyperGroup:
    group = typer.main.get_group(app)
    for command in group.commands.values():  # The list would cut these off rather than wrap them.
        command.short_help = (command.help or "").partition("\n")[0].partition(". ")[0].removesuffix(
            "."
        ) + "."
    return group


def main() -> None:
    set_up_process()
    _escape_what_cannot_be_encoded()
    arguments = sys.argv[1:]
    command = program()
    try:
        read_dotenv()
        try:
            command(_with_command(arguments, list(command.commands)), prog_name="slow-thinker")
        finally:
            with suppress(KeyboardInterrupt):  # The result is printed. Only Prefect's history is cut short.
                stop_servers()
    except SystemExit as leaving:
        if isinstance(misuse := leaving.__context__, typer.TyperException):  # Typer has shown it.
            _print_if_json(InputError(misuse.format_message()), arguments)
        raise
    except (Exception, KeyboardInterrupt) as error:
        if (expected := expected_error(error)) is None:
            raise
        _fail(expected, arguments)
    finally:
        gc.freeze()  # Or Python would search all that it has loaded for garbage as it exits.


def _escape_what_cannot_be_encoded() -> None:
    """As Python does for stderr. Otherwise a terminal that lacks one character would lose the whole plan."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _with_command(arguments: list[str], names: list[str]) -> list[str]:
    """`slow-thinker CASE` means `slow-thinker run CASE`."""
    if not arguments or arguments[0] in (*names, *_OWN_OPTIONS):
        return arguments
    first = arguments[0]
    if first.isalpha() and (near := get_close_matches(first, names, n=1)) and not Path(first).exists():
        raise InputError(f"{first!r} is neither a command nor a file. Did you mean `slow-thinker {near[0]}`?")
    return ["run", *arguments]


def _fail(error: SlowThinkerError, arguments: list[str]) -> NoReturn:
    from slow_thinker.cli.console import note

    note(str(error) if isinstance(error, Interrupted) else f"Error: {error}", "red")
    _print_if_json(error, arguments)
    sys.exit(error.exit_code)


def _print_if_json(error: SlowThinkerError, arguments: list[str]) -> None:
    if "--json" in arguments:
        from slow_thinker.cli.console import print_json

        print_json({"error": str(error), "exit_code": error.exit_code})
