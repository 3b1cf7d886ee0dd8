"""Deleting from the Prefect database and the logs in the home folder.

This uses SQL, as Prefect's API can't delete events, which repeat a flow run's name and its errors.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from slow_thinker.models.base import now
from slow_thinker.models.deletion import Deletion
from slow_thinker.models.errors import StoreError
from slow_thinker.protocol.labels import cell_suffix
from slow_thinker.runtime.orchestration.environment import log_path, prefect_home

_LOGS = ("slow-thinker", "prefect-server", "serve")
_LOCK_WAIT_S = 60
_EVENTS_STORED_WITHIN_S = 8  # A server writes them every five seconds.

_DELETIONS = """
    CREATE TEMP TABLE gone_events AS SELECT event_id FROM event_resources WHERE resource_id IN (
        SELECT 'prefect.flow-run.' || id FROM gone_flow_runs
        UNION SELECT 'prefect.task-run.' || id FROM gone_task_runs);
    DELETE FROM event_resources WHERE event_id IN gone_events;
    DELETE FROM events WHERE id IN gone_events;
    DELETE FROM log WHERE flow_run_id IN gone_flow_runs OR task_run_id IN gone_task_runs;
    DELETE FROM task_run WHERE id IN gone_task_runs;
    DELETE FROM flow_run WHERE id IN gone_flow_runs;
    DELETE FROM artifact WHERE flow_run_id IN gone_flow_runs;
    DELETE FROM artifact_collection WHERE key NOT IN (SELECT key FROM artifact WHERE key IS NOT NULL);
    UPDATE artifact_collection SET (latest_id, flow_run_id, task_run_id, type, data, description, metadata_) = (
        SELECT id, flow_run_id, task_run_id, type, data, description, metadata_ FROM artifact
        WHERE key = artifact_collection.key ORDER BY created DESC LIMIT 1
    ) WHERE flow_run_id IN gone_flow_runs
"""


def history_path() -> Path:
    return prefect_home() / "prefect.db"


def delete_home_history(deletion: Deletion) -> set[str]:
    """Gives the ids of all flow runs that the database held."""
    if not history_path().exists():
        return set()
    is_served = Path(f"{history_path()}-wal").exists()
    try:
        with closing(sqlite3.connect(history_path(), timeout=_LOCK_WAIT_S, isolation_level=None)) as db:
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            updated = dict(db.execute("SELECT id, updated FROM flow_run"))
            if is_served:
                concerned = updated.keys() & {*_flow_runs(db, deletion), *deletion.flow_run_urls}
                _wait_for_events(updated[each] for each in concerned)
            with db:
                db.execute("BEGIN IMMEDIATE")
                _delete(db, deletion)
    except sqlite3.Error as error:
        raise StoreError(
            f"Can't delete from Prefect's history, {history_path()}: {error}. Nothing was deleted. Try again, or"
            f" stop `slow-thinker serve` and remove {prefect_home()}, which holds no run's record."
        ) from None
    return set(updated)


def clear_logs() -> None:
    """Empty every log, as a traceback doesn't name its run. Truncate, since a server may have the file open."""
    for path in map(log_path, _LOGS):
        for each in path.parent.glob(f"{path.name}*"):
            os.truncate(each, 0)


def _wait_for_events(updates: Iterable[str]) -> None:
    """A running server would otherwise store a flow run's last events after it was deleted."""
    age_s = min(((now() - _time(each)).total_seconds() for each in updates), default=_EVENTS_STORED_WITHIN_S)
    time.sleep(max(0, _EVENTS_STORED_WITHIN_S - abs(age_s)))


def _delete(db: sqlite3.Connection, deletion: Deletion) -> None:
    tables = {"gone_flow_runs": _flow_runs(db, deletion), "gone_task_runs": _task_runs(db, deletion)}
    for table, ids in tables.items():
        db.execute(f"CREATE TEMP TABLE {table} AS SELECT value AS id FROM json_each(?)", [_json(ids)])
    for statement in _DELETIONS.split(";"):
        db.execute(statement)
    # A deployed study logs why each failed run failed.
    db.executemany("DELETE FROM log WHERE instr(message, ?)", [[f"Run {id_[:8]}"] for id_ in deletion.cells])


def _flow_runs(db: sqlite3.Connection, deletion: Deletion) -> set[str]:
    """The flow runs to delete: every attempt, analysis and scoring, and any that failed before storing a run."""

    def ids(query: str, values: Iterable[str]) -> set[str]:
        return {row[0] for row in db.execute(query, [_json(values)])}

    def tagged(kind: str, owners: Iterable[str]) -> set[str]:
        query = "SELECT f.id FROM flow_run f, json_each(f.tags) t WHERE t.value IN (SELECT value FROM json_each(?))"
        return ids(query, (f"{kind}:{each[:8]}" for each in owners))

    ended = "f.state_type IN ('COMPLETED', 'FAILED', 'CRASHED', 'CANCELLED')"
    found = {
        *deletion.flow_run_urls,
        *tagged("run", deletion.run_ids),
        *tagged("case", deletion.unused_prompt_ids),
    }
    found |= ids(
        "SELECT flow_run_id FROM artifact, json_each(?) run"
        " WHERE artifact.key = 'run-summary' AND instr(data, run.value)",
        deletion.run_ids,
    )
    found |= ids(
        f"SELECT f.id FROM flow_run f WHERE {ended} AND f.name IN (SELECT value FROM json_each(?))",
        deletion.names,
    )
    found |= ids(
        f"SELECT f.id FROM flow_run f, json_tree(f.parameters) p WHERE {ended}"
        " AND trim(p.atom, char(9, 10, 13, 32)) IN (SELECT value FROM json_each(?))",
        deletion.tasks,
    )
    # The flow run of `evaluate` doesn't name the runs that it scores.
    for flow_run_id, start, end in db.execute(
        "SELECT id, start_time, end_time FROM flow_run WHERE name = 'evaluate' AND end_time > start_time"
    ):
        if any(_time(start) <= each <= _time(end) for each in deletion.judged_at):
            found.add(flow_run_id)
    found -= deletion.other_flow_run_ids | tagged("study", (c.study_id for c in deletion.cells.values()))
    found |= tagged("study", deletion.studies)
    subflows = ids(
        "SELECT f.id FROM flow_run f JOIN task_run t ON t.id = f.parent_task_run_id"
        " WHERE t.flow_run_id IN (SELECT value FROM json_each(?))",
        found,
    )
    return found | subflows


def _task_runs(db: sqlite3.Connection, deletion: Deletion) -> set[str]:
    """The task runs of deleted runs whose study is kept."""
    in_study = "SELECT t.id FROM task_run t JOIN flow_run f ON f.id = t.flow_run_id WHERE instr(f.tags, ?)"
    found: set[str] = set()
    for cell in deletion.cells.values():
        suffix = cell_suffix(cell)
        rows = db.execute(
            f"{in_study} AND substr(t.name, ?) = ?", [f"study:{cell.study_id[:8]}", -len(suffix), suffix]
        )
        found.update(row[0] for row in rows)
    return found


def _json(values: Iterable[str]) -> str:
    return json.dumps(list(values), ensure_ascii=False)


def _time(stored: str) -> datetime:
    return datetime.fromisoformat(stored).replace(tzinfo=UTC)
