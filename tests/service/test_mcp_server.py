"""The MCP server, through the SDK's client over stdio."""

import asyncio
import os

from mcp import Client, StdioServerParameters

from slow_thinker.service.stored import load_run
from tests.support.commands import PROGRAM, write_json
from tests.support.standin import Answer


def test_a_client_starts_follows_asks_revises_and_cancels(prefect, provider, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    (work / "notes.md").write_text("The lease ends in June.")
    (work / ".env").write_text("A=1")
    (tmp_path / "private.md").write_text("Private.")
    (work / "link.md").symlink_to(tmp_path / "private.md")
    base = write_json(
        work / "base.json", {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "budget_usd": 5}
    )
    provider.script = lambda seen: Answer(delay=600) if "Wait." in seen.text else None
    server = StdioServerParameters(
        command=PROGRAM, args=["mcp", "--base", str(base)], cwd=work, env=dict(os.environ)
    )

    async def session():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            async def refusal(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error
                return result.content[0].text

            for name in ("../private.md", str(tmp_path / "private.md"), "link.md", f"{tmp_path}/*.md"):
                assert "outside" in await refusal("start_plan", task="Go", attachments=[name])
            assert "hidden" in await refusal("start_plan", task="Go", attachments=[".env"])
            assert "whole id" in await refusal("get_plan", run="last")
            assert not provider.requests

            write_json(base, {"llm_configs": [provider.llm("dear")]})
            ignored = {"config": {"budget_usd": None}, "base": str(base)}
            started = await call("start_plan", task="Plan the move.", attachments=[f"{work}/*.md"], **ignored)
            run = started["run"]
            assert "notes.md" in started["notes"][0]
            while (progress := await call("get_plan", run=run, wait_seconds=30))["status"] == "running":
                pass
            assert progress["status"] == "completed" and "## Steps" in progress["plan"]
            assert all("lease ends" in seen.text and "Private" not in seen.text for seen in provider.requests)
            assert (await call("ask_plan", run=run, question="Why?"))["answer"]

            revision = (await call("revise_plan", run=run, feedback="Wait."))["run"]
            while not provider.in_flight:
                assert (await call("get_plan", run=revision, wait_seconds=0.1))["status"] == "running"
            await call("cancel_plan", run=revision)
            assert (await call("get_plan", run=revision, wait_seconds=50))["status"] == "interrupted"
            return run

    config = load_run(asyncio.run(session())).config
    assert (config.budget_usd, len(config.llm_configs)) == (5, 2)
