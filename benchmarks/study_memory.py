"""Does a study's memory grow with its size? The real command, its own Prefect server and a stand-in provider.

Run: python -m benchmarks.study_memory [SMALL LARGE] [--at-once N] [--delay SECONDS]
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import workload
from tests.support.commands import PROGRAM, write_json
from tests.support.standin import StandIn

MOST_BYTES = 1e9
MOST_GROWTH = 1.5
CALLS_PER_RUN = 20
_SAMPLE_EVERY_S = 0.1


@dataclass
class Peaks:
    """Resident bytes. Pages that the two processes share count twice."""

    command: int = 0
    server: int = 0
    together: int = 0

    def sample(self, process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            command = process.memory_info().rss
            server = sum(child.memory_info().rss for child in process.children(recursive=True))
            self.command, self.server = max(self.command, command), max(self.server, server)
            self.together = max(self.together, command + server)


def measure(runs: int, at_once: int, delay_s: float, folder: Path) -> Peaks:
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "SLOW_THINKER_"))}
    environment |= {"SLOW_THINKER_HOME": str(folder / "home"), "PREFECT_HOME": str(folder / "prefect")}
    with (
        StandIn(workload.SimulatedPanel(), delay=delay_s) as provider,
        (folder / "outcome.json").open("w+") as output,
    ):
        study = {
            "name": f"memory-{runs}",
            "cases": list(map(workload.case, range(runs))),
            "base": {"llm_configs": [provider.llm(f"m{slot}") for slot in range(5)], "refinement_rounds": 2},
            "max_concurrent_runs": at_once,
        }
        command = [PROGRAM, "study", write_json(folder / "study.json", study), "--json"]
        peaks = Peaks()
        with subprocess.Popen(command, stdout=output, env=environment, cwd=folder) as running:
            process = psutil.Process(running.pid)
            while running.poll() is None:
                peaks.sample(process)
                provider.requests.clear()
                time.sleep(_SAMPLE_EVERY_S)
        output.seek(0)
        outcome = json.load(output)
    progress = outcome.get("progress", {})
    if progress.get("completed") != runs or progress["spent"]["calls"] != runs * CALLS_PER_RUN:
        sys.exit(f"The study of {runs} runs did not complete: {outcome['error']} {progress}")
    with closing(sqlite3.connect(folder / "home" / "prefect" / "prefect.db")) as history:
        ends = "SELECT count(*) FROM task_run WHERE state_type = 'COMPLETED'"
        [tasks] = history.execute(f"{ends} AND (name LIKE 'propose %' OR name LIKE 'vote %')").fetchone()
        [lost] = history.execute(
            f"SELECT ({ends}) - count(*) FROM events WHERE event = 'prefect.task-run.Completed'"
        ).fetchone()
    print(f"Prefect's history lacks {runs * CALLS_PER_RUN - tasks} calls and {lost} tasks' last events.")
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=int, nargs="?", default=100)
    parser.add_argument("large", type=int, nargs="?", default=1000)
    parser.add_argument("--at-once", type=int, default=40)
    parser.add_argument("--delay", type=float, default=0)
    given = parser.parse_args()
    totals = []
    for runs in (given.small, given.large):
        with tempfile.TemporaryDirectory() as folder:
            began = time.monotonic()
            peaks = measure(runs, given.at_once, given.delay, Path(folder))
        totals.append(peaks.together)
        print(
            f"{runs:,} runs, {given.at_once} at once: peak {peaks.together / 1e6:.0f} MB (command"
            f" {peaks.command / 1e6:.0f}, server {peaks.server / 1e6:.0f}), {time.monotonic() - began:.0f} s",
            flush=True,
        )
    growth = totals[1] / totals[0]
    is_met = totals[1] < MOST_BYTES and growth <= MOST_GROWTH
    print(f"Growth {growth:.2f}x. Under 1 GB and at most {MOST_GROWTH}x: {'met' if is_met else 'NOT met'}.")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
