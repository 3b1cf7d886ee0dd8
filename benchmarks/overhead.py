"""What orchestration costs: whole processes against a bare LiteLLM script, at 1 s a call."""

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
from slow_thinker.store.database import open_store
from slow_thinker.store.records import list_runs
from tests.support.commands import ROOT
from tests.support.standin import StandIn

PEERS_PYTHON = ROOT / ".tools" / "peers" / "bin" / "python"
MANY, REPEATS = 40, 5
COUNCIL_CALLS, COUNCIL_STAGES, STAGES = 11, 3, 4
# As the product sets them, so that the bare script doesn't wait for a price list.
QUIET = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION", "LITELLM_OFFLINE_MODE": "true"}


def baseline(script: str, runs: int, calls: int = CALLS) -> tuple[float, float]:
    """Seconds for the whole process, and until its first request."""
    python = sys.executable if script == "bare" else PEERS_PYTHON
    with StandIn(SimulatedPanel(), delay=1) as provider, TemporaryDirectory() as folder:
        command = (
            python,
            Path(__file__).parent / "baselines" / f"{script}.py",
            provider.llm()["api_base"],
            runs,
        )
        began = time.monotonic()
        seconds = workload.timed(*command, cwd=folder, env=os.environ | QUIET | {"HOME": folder})
    assert len(provider.requests) == runs * calls, (script, len(provider.requests))
    return seconds, provider.requests[0].at - began


def one_run(**settings: object) -> float:
    with StandIn(SimulatedPanel(), delay=1) as provider:
        return product("--task", workload.task(0), "--base", json.dumps(workload.base(provider, **settings)))


def many_runs(home: Path) -> tuple[float, float]:
    """Seconds until the last result is stored, and until the process ends."""
    before = _completed_calls(home)
    with StandIn(SimulatedPanel(), delay=1) as provider:
        began = time.time()
        seconds = product("study", workload.study(provider, MANY, MANY))
    assert _completed_calls(home) - before == MANY * CALLS, "Prefect's history is incomplete."
    return max(run.finished_at for run in list_runs(open_store(), limit=MANY)).timestamp() - began, seconds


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
    print(
        f"Overhead against the bare script, whole process, median of {REPEATS} (simulated provider, 1 s a call)"
    )
    with workload.scratch_home() as home:
        first = one_run()
        (bare, _), (ours,), (graph, _) = medians(
            lambda: baseline("bare", 1), lambda: (one_run(),), lambda: baseline("graph", 1)
        )
        compare(f"one run of {CALLS} calls", ours, bare, "s", 1.25)
        compare("  the first in a new home (once)", first, bare, "s")
        compare("  LangGraph", graph, bare, "s")
        (bare_many, _), (stored, ended), (graph, _) = medians(
            lambda: baseline("bare", MANY), lambda: many_runs(home), lambda: baseline("graph", MANY)
        )
        compare(f"{MANY} runs at once: all results stored", stored, bare_many, "s", 1.6)
        compare("  reports written, history complete, exited", ended, bare_many, "s")
        compare("  LangGraph", graph, bare_many, "s")
    council_runs = MANY * CALLS // COUNCIL_CALLS
    council, _ = baseline("council", council_runs, COUNCIL_CALLS)
    per_call = (council - COUNCIL_STAGES) / (council_runs * COUNCIL_CALLS) * 1000
    compare(
        "overhead a call, against llm-council-core (once)",
        (ended - STAGES) / (MANY * CALLS) * 1000,
        per_call,
        "ms",
    )


if __name__ == "__main__":
    main()
