"""A store that can't be used gives a clear error, and what it holds is unharmed."""

import os
import socket
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event

from slow_thinker.models.errors import InputError, StoreError
from slow_thinker.reports.publishing import publish_library
from slow_thinker.store import database
from slow_thinker.store.database import StoreBusy, open_store
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.runs import import_run
from tests.support import records
from tests.support.commands import slow_thinker


def test_a_full_disk(store):
    import_run(store, kept := records.make_run())
    store.engine.dispose()
    event.listen(
        store.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 1")
    )

    with pytest.raises(StoreError, match="Free some disk space"):
        import_run(store, records.make_run(seed=2, steps=30))
    assert [run.id for run in list_runs(store)] == [kept.id]
    assert load_run(store, kept.id, texts=False).plan == kept.plan


def test_a_locked_database_can_be_read_but_not_written(home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.1)
    store = open_store()
    with closing(sqlite3.connect(home / "store.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert list_runs(store) == []
        with pytest.raises(StoreBusy, match="Another program"):
            import_run(store, records.make_run())


def test_a_paid_reply_outwaits_a_lock(collaborate, provider, home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.1)

    def lock_for_a_while(seen):
        rival = sqlite3.connect(home / "store.db", check_same_thread=False)
        rival.execute("BEGIN IMMEDIATE")
        threading.Timer(1.5, rival.close).start()

    provider.script = lock_for_a_while
    run = collaborate(num_proposers=1, num_voters=0, refinement_rounds=0)
    assert (run.status, len(provider.requests)) == ("completed", 1)


def test_a_damaged_database(home):
    home.mkdir()
    (home / "store.db").write_bytes(damage := b"not a database " * 500)
    done = slow_thinker("--task", "Plan a move.")

    assert done.returncode == 1 and "damaged" in done.stderr and str(home / "store.db") in done.stderr
    assert (home / "store.db").read_bytes() == damage


@pytest.mark.parametrize("inside", ["", "home"])
def test_a_read_only_home(monkeypatch, inside):
    open_store()  # Imports all that is needed while this user may still read it.
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o555)
        monkeypatch.setenv("SLOW_THINKER_HOME", str(Path(folder, inside)))
        os.seteuid(user or 65534)  # Permissions don't bind root.
        try:
            with pytest.raises(StoreError, match="SLOW_THINKER_HOME"):
                open_store()
        finally:
            os.seteuid(user)


def test_a_database_password_is_never_shown(monkeypatch):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"me:hunter2@127.0.0.1:{unserved.getsockname()[1]}/plans"
        for scheme, kind in [("postgresql", StoreError), ("mysql", InputError)]:
            monkeypatch.setenv("SLOW_THINKER_DATABASE_URL", f"{scheme}://{address}")
            with pytest.raises(kind, match="SLOW_THINKER_DATABASE_URL") as raised:
                open_store()
            assert "hunter2" not in str(raised.value)


def test_a_folder_that_holds_other_things_keeps_its_mode_and_our_files_are_private(home):
    home.mkdir(mode=0o755)
    (home / "theirs.txt").touch()
    publish_library(open_store())

    modes = {path.name: path.stat().st_mode & 0o077 for path in (home, home / "store.db", home / "reports")}
    assert modes == {"home": 0o055, "store.db": 0, "reports": 0}
