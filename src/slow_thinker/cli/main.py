"""The `slow-thinker` command."""

import gc
import io
import logging
import os
import resource
import signal
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer.core import TyperGroup

from slow_thinker.cli.commands import (
    analyze,
    cases,
    evaluate,
    export,
    report,
    run,
    serve,
    setup,
    stored,
    study,
)
from slow_thinker.env_file import read_dotenv
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError

app = typer.Typer(
    name="slow-thinker",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # They print local variables, which may hold keys.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in (run, stored, report, export, analyze, evaluate, study, cases, setup, serve):
    app.add_typer(_module.app)

_OPEN_FILES = 10_240
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # At Python's 700, a study keeps scanning the same calls in flight.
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
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _escape_what_cannot_be_encoded()
    logging.raiseExceptions = False  # Or a full disk prints a traceback for each line of the log.
    _allow_many_connections()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them reads every package.
    arguments = sys.argv[1:]
    command = program()
    try:
        read_dotenv()
        command(_with_command(arguments, list(command.commands)), prog_name="slow-thinker")
    except KeyboardInterrupt:
        _fail(Interrupted(), arguments)
    except SystemExit as leaving:
        if isinstance(misuse := leaving.__context__, typer.TyperException):  # Typer has shown it.
            _print_if_json(InputError(misuse.format_message()), arguments)
        raise
    except SlowThinkerError as error:
        _fail(error, arguments)
    except OSError as error:
        _fail(SlowThinkerError(f"{error}. Check the path, its permissions and the free space."), arguments)
    except Exception as error:
        import httpx

        if not isinstance(error, httpx.HTTPError):
            raise
        # A model's errors are stored with its call, so this one is Prefect's.
        advice = (
            "Check that it is up and that its disk isn't full. `slow-thinker list` shows what was stored."
        )
        _fail(SlowThinkerError(f"The Prefect server failed ({_in_short(error)}). {advice}"), arguments)
    finally:
        gc.freeze()  # Or Python would search all that it has loaded for garbage as it exits.


def _escape_what_cannot_be_encoded() -> None:
    """As Python does for stderr. Otherwise a terminal that lacks one character would lose the whole plan."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _allow_many_connections() -> None:
    """macOS allows 256 open files by default, and a study has more calls than that in flight."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard)
        )


def _with_command(arguments: list[str], names: list[str]) -> list[str]:
    """`slow-thinker CASE` means `slow-thinker run CASE`."""
    if not arguments or arguments[0] in (*names, *_OWN_OPTIONS):
        return arguments
    first = arguments[0]
    if first.isalpha() and (near := get_close_matches(first, names, n=1)) and not Path(first).exists():
        raise InputError(f"{first!r} is neither a command nor a file. Did you mean `slow-thinker {near[0]}`?")
    return ["run", *arguments]


def _in_short(error: Exception) -> str:
    """Without the address, which may hold a password."""
    response = getattr(error, "response", None)
    return type(error).__name__ if response is None else f"status {response.status_code}"


def _fail(error: SlowThinkerError, arguments: list[str]) -> NoReturn:
    from slow_thinker.cli.console import note

    note(str(error) if isinstance(error, Interrupted) else f"Error: {error}", "red")
    _print_if_json(error, arguments)
    sys.exit(error.exit_code)


def _print_if_json(error: SlowThinkerError, arguments: list[str]) -> None:
    if "--json" in arguments:
        from slow_thinker.cli.console import print_json

        print_json({"error": str(error), "exit_code": error.exit_code})
