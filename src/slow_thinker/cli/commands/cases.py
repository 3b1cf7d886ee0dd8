"""Generating cases whose answers can be checked."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
cases = typer.Typer(name="cases", help="Make cases whose answers can be checked.", no_args_is_help=True)
app.add_typer(cases)


@cases.command()
def generate(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="scheduling, meetings or blocksworld.")],
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many cases.")] = 10,
    difficulty: Annotated[int, typer.Option(help="From 1 to 10; up to 3 suits a very small model.")] = 3,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="The first case's; the rest count up.")] = 1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("cases"),
) -> None:
    """Write generated tasks as ordinary cases, and print their paths. No different file is overwritten."""
    from slow_thinker.cli.console import note, say
    from slow_thinker.puzzles.case_files import write_cases

    for path in write_cases(kind, difficulty, range(seed, seed + count), out):
        say(str(path))
    note('To score plans for them, add the evaluator {"type": "puzzle", "name": "puzzle"}.', "dim")
