"""SQLite keeps deleted text in free pages and in its write-ahead log, until both are rewritten."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from slow_thinker.models.errors import StoreError
from slow_thinker.store import database


def compact(path: Path) -> None:
    """Other processes may have the database open, and wait meanwhile."""
    try:
        with closing(sqlite3.connect(path, timeout=database.LOCK_WAIT_S, isolation_level=None)) as db:
            db.execute("VACUUM")
            deadline = time.monotonic() + database.LOCK_WAIT_S
            # It waits for readers and writers by itself, but not for another's checkpoint.
            while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise sqlite3.OperationalError("another program is reading it")
                time.sleep(0.1)
    except sqlite3.Error as error:
        raise StoreError(f"{path} could not be compacted ({error}), and may still hold the text.") from None
