"""Getting started: starter files, and a check that all is in place."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from slow_thinker.cli import options
from slow_thinker.models.errors import InputError

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Default: the working folder.")] = Path(),
    hosted: Annotated[
        bool | None,
        typer.Option(
            "--hosted/--embedded",
            help="A panel of the providers whose keys are set, or the free embedded model. Default: ask.",
            show_default=False,
        ),
    ] = None,
    as_default: Annotated[
        bool, typer.Option("--default", help="Write only a base, for every run that has no --base.")
    ] = False,
) -> None:
    """Write a starter case, base and study, with JSON Schemas for editors. Your files are never overwritten."""
    import shlex

    from slow_thinker.cli.console import say
    from slow_thinker.cli.starter_files import (
        KEY_VARIABLES,
        base_text,
        models_with_keys,
        placeholder_keys,
        starter_files,
    )
    from slow_thinker.home import default_base_path

    if as_default:
        folder = default_base_path().parent
    found = models_with_keys()
    for name in placeholder_keys():
        say(f"{name} holds a placeholder and not a key, so its provider is left out.", "yellow")
    if hosted and not found:
        raise InputError(f"--hosted needs a key. Set one of {', '.join(KEY_VARIABLES)}, or put it in .env.")
    if hosted is None and found and not (folder / "base.yaml").exists():
        offer = f"Found keys for {', '.join(found)}."
        if sys.stdin.isatty():
            hosted = typer.confirm(f"{offer} Use them as the panel? Their calls cost money.")
        else:
            say(
                f"{offer} To use them, name them in base.yaml, or delete it and run `slow-thinker init --hosted`."
            )
    panel = found if hosted else []
    for name, text in ({"base.yaml": base_text(panel)} if as_default else starter_files(panel)).items():
        path = folder / name
        if path.exists():
            say(f"Kept   {path}")
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        say(f"Wrote  {path}")
    if as_default:
        return say('\nNext, in any folder: slow-thinker --task "Plan …"')
    case, base = (shlex.quote(str(folder / name)) for name in ("case.yaml", "base.yaml"))
    say(f"\nNext: slow-thinker {case} --base {base}")


@app.command()
def doctor(base: options.Base = None, overrides: options.Set = None) -> None:
    """Check the configuration, the store, Prefect and, with one tiny call each, the models."""
    from slow_thinker.cli.console import say
    from slow_thinker.inputs.config import base_or_default
    from slow_thinker.service.doctor import checkup

    exit_code = 0
    for finding in checkup(base_or_default(base), overrides or []):
        say(
            f"{'FAIL' if finding.exit_code else 'ok':<4}  {finding.subject}: {finding.text}",
            "red" * bool(finding.exit_code),
        )
        exit_code = exit_code or finding.exit_code
    raise typer.Exit(exit_code)
