"""What orchestration costs: whole processes against a bare LiteLLM script."""

import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import workload
from benchmarks.workload import CALLS, SimulatedPanel, compare, product
from tests.support.commands import ROOT
from tests.support.standin import StandIn

PEERS_PYTHON = ROOT / ".tools" / "peers" / "bin" / "python"
MANY, REPEATS = 100, 5
REAL_CALL_S = 20
# As the product sets them, so that the bare script doesn't wait for a price list.
QUIET = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION", "LITELLM_OFFLINE_MODE": "true"}


def baseline(script: str, runs: int, delay_s: float = 1) -> tuple[float, float]:
    """Seconds for the whole process, and until its first request."""
    python = sys.executable if script == "bare" else PEERS_PYTHON
    with StandIn(SimulatedPanel(), delay=delay_s) as provider, TemporaryDirectory() as folder:
        command = (
            python,
            Path(__file__).parent / "baselines" / f"{script}.py",
            provider.llm()["api_base"],
            runs,
        )
        began = time.monotonic()
        seconds = workload.timed(*command, cwd=folder, env=os.environ | QUIET | {"HOME": folder})
    assert len(provider.requests) == runs * CALLS, (script, len(provider.requests))
    return seconds, provider.requests[0].at - began


def one_run() -> float:
    with StandIn(SimulatedPanel(), delay=1) as provider:
        return product("--task", workload.task(0), "--base", json.dumps(workload.base(provider)))


def many_runs(home: Path) -> float:
    before = _completed_calls(home)
    with StandIn(SimulatedPanel(), delay=REAL_CALL_S) as provider:
        seconds = product("study", workload.study(workload.base(provider), MANY))
    assert _completed_calls(home) - before == MANY * CALLS, "Prefect's history is incomplete."
    return seconds


def _completed_calls(home: Path) -> int:
    calls = "state_type = 'COMPLETED' AND (name LIKE 'propose %' OR name LIKE 'vote %')"
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as history:
        return history.execute(f"SELECT count(*) FROM task_run WHERE {calls}").fetchone()[0]


def medians(*measures: Callable[[], tuple[float, ...]]) -> list[list[float]]:
    """The measures take turns, so that a drift in the machine's speed hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(REPEATS)]
    return [
        [median(figures) for figures in zip(*results, strict=True)] for results in zip(*rounds, strict=True)
    ]


def main() -> None:
    print("Overhead against the bare script, whole process (simulated provider)")
    with workload.scratch_home() as home:
        first = one_run()
        (bare, _), (ours,), (graph, _) = medians(
            lambda: baseline("bare", 1), lambda: (one_run(),), lambda: baseline("graph", 1)
        )
        compare(f"one run of {CALLS} calls of 1 s, median of {REPEATS}", ours, bare, "s", 1.35)
        compare("  the first in a new home (once)", first, bare, "s")
        compare("  LangGraph", graph, bare, "s")
        bare, _ = baseline("bare", MANY, REAL_CALL_S)
        compare(f"{MANY} runs at once, calls of {REAL_CALL_S} s (once)", many_runs(home), bare, "s", 1.15)
        compare("  LangGraph", baseline("graph", MANY, REAL_CALL_S)[0], bare, "s")


if __name__ == "__main__":
    main()
