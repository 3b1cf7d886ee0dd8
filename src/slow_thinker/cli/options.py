"""The arguments and options that several commands take."""

from typing import Annotated

import typer

Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's UUID, a unique prefix of it, or `last`.")]
Base = Annotated[str | None, typer.Option("--base", metavar="FILE", help="A configuration, as JSON or YAML.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Can be repeated.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Also print every prompt and reply.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print the calls and a cost range, and spend nothing.")
]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", "-m", metavar="MODEL", help="A model, as PROVIDER/NAME. Repeat it for a panel."),
]
