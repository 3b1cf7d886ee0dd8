"""The MCP server's command."""

from pathlib import Path
from typing import Annotated

import typer

from slow_thinker.cli import options

app = typer.Typer()


@app.command()
def mcp(
    base: options.Base = None,
    models: options.Models = None,
    overrides: options.Set = None,
    folders: Annotated[
        list[Path] | None,
        typer.Option(
            "--folder",
            metavar="FOLDER",
            help="Where attachments may come from. Can be repeated. Default: the working folder.",
        ),
    ] = None,
) -> None:
    """Serve plans to a coding agent or an editor, over MCP on stdio."""
    from slow_thinker.mcp.planner import Planner
    from slow_thinker.mcp.server import build_server

    build_server(Planner(base, overrides or [], models or [], folders or [])).run("stdio")
