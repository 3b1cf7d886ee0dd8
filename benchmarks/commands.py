"""The commands that call no model, against the bare script's start-up, in a small store and in larger ones."""

import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import workload
from benchmarks.overhead import baseline
from benchmarks.workload import SimulatedPanel, compare, product
from tests.support.standin import StandIn

SIZES = (1, 1000, 10_000)
# For each command: its exit code, and the target as a share of the bare script's start-up.
COMMANDS = {
    ("--help",): (0, 1 / 3),
    ("list",): (0, 1 / 3),
    ("list", "--json"): (0, 1 / 3),
    ("show", "last"): (0, 1 / 3),
    ("--task", "Move.", "--set", "num_voter=1"): (2, 1 / 3),
    ("report", "last"): (0, None),
    ("export", "last", "exported"): (0, None),
}


def grow(database: Path, size: int) -> None:
    """Copy the one real run, with all of its rows, until there are this many."""
    with closing(sqlite3.connect(database)) as db, db:
        original, count = db.execute(
            "SELECT id, (SELECT count(*) FROM runs) FROM runs ORDER BY rowid"
        ).fetchone()
        copies = [{"new": str(uuid.uuid4()), "old": original} for _ in range(size - count)]
        for table in ("runs", "calls", "passages", "proposals", "rounds", "votes", "plans"):
            key = "id" if table == "runs" else "run_id"
            changed = {"id": ":new || id", "created_at": "datetime(created_at, '-1 day')", key: ":new"}
            columns = ", ".join(
                changed.get(row[1], f'"{row[1]}"') for row in db.execute(f"PRAGMA table_info({table})")
            )
            db.executemany(f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE {key} = :old", copies)


def main() -> None:
    print("Commands against the bare script's start-up, median of 3")
    start_up = median(baseline("bare", 1)[1] for _ in range(3))
    with workload.scratch_home() as home, StandIn(SimulatedPanel()) as provider:
        product("--task", workload.task(0), "--base", json.dumps(workload.base(provider)))
        for size in SIZES:
            grow(home / "store.db", size)
            for arguments, (exit_code, target) in COMMANDS.items():
                given = [home / each if each == "exported" else each for each in arguments]
                seconds = median(product(*given, exit_code=exit_code) for _ in range(3))
                name = "a configuration error" if exit_code else " ".join(arguments[:2])
                compare(f"{name}, {size:,} stored", seconds, start_up, "s", target)
        exchanged = (provider.input_tokens + provider.output_tokens) * 4 / 1000
        compare(
            "database a run, against its prompts and replies",
            (home / "store.db").stat().st_size / size / 1000,
            exchanged,
            "kB",
        )


if __name__ == "__main__":
    main()
