"""The plan is printed before its analysis and its report."""

import asyncio
import threading

from slow_thinker.home import reports_folder
from tests.support.commands import start, write_json


def test_the_plan_is_printed_once_while_the_analyst_is_still_thinking(prefect, provider, tmp_path):
    was_read = threading.Event()

    async def hold_the_analyst(seen):
        while seen.model == "analyst" and not was_read.is_set():
            await asyncio.sleep(0.02)

    provider.script = hold_the_analyst
    base = {
        "llm_configs": [provider.llm("m1"), provider.llm("m2")],
        "refinement_rounds": 0,
        "analyst": {"llm_configs": [provider.llm("analyst", timeout_s=30)]},
    }
    with start("--task", "Plan a move.", "--base", write_json(tmp_path / "base.json", base)) as process:
        first_step = next(line for line in process.stdout if line.startswith("  1. "))
        pages = list(reports_folder().glob("runs/*.html"))
        was_read.set()
        rest = process.stdout.read()

    assert (process.returncode, pages) == (0, [])
    assert first_step not in rest and "for judges, analysts and questions" in rest and "Report: " in rest
