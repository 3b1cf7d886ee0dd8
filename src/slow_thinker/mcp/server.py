"""The MCP tools. Their docstrings are what the client's model reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from slow_thinker.mcp.planner import Planner, Progress, Started
from slow_thinker.models.follow_up import FollowUp
from slow_thinker.service.failures import expected_error

_INSTRUCTIONS = (
    "A panel of models drafts a plan, refines it and votes. A run takes minutes and costs the user money:"
    " start one for a plan that matters, then call get_plan until its status is not `running`."
)
Attachments = Annotated[list[str], Field(description="Files, folders or patterns in the server's folders.")]


@contextmanager
def _explained() -> Iterator[None]:
    """The SDK hides the text of any other error from the client."""
    try:
        yield
    except Exception as error:
        if (expected := expected_error(error)) is None:
            raise
        raise ToolError(str(expected)) from None


def build_server(planner: Planner) -> MCPServer:
    server = MCPServer(
        "slow-thinker", instructions=_INSTRUCTIONS, version=version("slow-thinker"), log_level="WARNING"
    )
    spends = ToolAnnotations(destructive_hint=False)

    @server.tool(annotations=spends)
    def start_plan(
        task: str,
        context: str = "",
        constraints: list[str] = [],  # noqa: B006 (the SDK copies defaults)
        attachments: Attachments = [],  # noqa: B006
    ) -> Started:
        """Start planning a task. Returns the run's id at once; follow it with get_plan."""
        with _explained():
            return planner.start({"task": task, "context": context, "constraints": constraints}, attachments)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def get_plan(run: str, wait_seconds: Annotated[float, Field(ge=0, le=50)] = 0) -> Progress:
        """A run's status and cost and, once it has ended, its plan as Markdown. Pass its warnings on to the user."""
        with _explained():
            return planner.progress(run, wait_seconds)

    @server.tool(annotations=spends)
    def ask_plan(run: str, question: str) -> FollowUp:
        """Ask about a finished plan, in one model call that reads the plan, its rivals and the votes."""
        with _explained():
            return planner.ask(run, question)

    @server.tool(annotations=spends)
    def revise_plan(
        run: str,
        feedback: str = "",
        answers: dict[int, str] = {},  # noqa: B006
        attachments: Attachments = [],  # noqa: B006
    ) -> Started:
        """Start a new run from a finished plan, with feedback or with answers to its questions, by their numbers."""
        with _explained():
            return planner.revise(run, feedback, answers, attachments)

    @server.tool()
    def cancel_plan(run: str) -> Progress:
        """Stop a run that this server started. What it has stored stays."""
        with _explained():
            return planner.cancel(run)

    return server
