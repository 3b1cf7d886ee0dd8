"""Who is working on what. A lease ends with its process, so nothing shows as running for ever."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update
from sqlmodel import col

from slow_thinker.models.base import new_id, now
from slow_thinker.models.errors import InputError, StoreError
from slow_thinker.models.tables import LeaseRow
from slow_thinker.store.database import Store, lock

RENEW_EVERY_S = 5
EXPIRES_AFTER = timedelta(seconds=60)
_HOLDER = select(col(LeaseRow.holder)).where(col(LeaseRow.id) == bindparam("lease_id"))


class AlreadyRunning(InputError):
    """A live process holds the lease."""


class Leases:
    """Those of one worker, renewed in the background while it is open."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.holder = new_id()
        self._closed = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, name="leases", daemon=True)

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._renewer.join()

    def take(self, db: Connection, lease_id: str) -> None:
        lock(db, lease_id)
        held = db.execute(select(LeaseRow).where(col(LeaseRow.id) == lease_id)).first()
        if held and _is_alive(held):
            if_killed = "" if held.host == _this_host() else " If it was killed, try again in a minute."
            raise AlreadyRunning(
                f"{lease_id} is being run by process {held.pid} on {held.host}. Wait for it, or stop it first."
                + if_killed
            )
        db.execute(delete(LeaseRow).where(col(LeaseRow.id) == lease_id))
        here = {"holder": self.holder, "host": _this_host(), "pid": os.getpid()}
        db.execute(insert(LeaseRow), {"id": lease_id, "renewed_at": now(), **here})

    def holds(self, db: Connection, lease_id: str) -> bool:
        return bool(db.scalar(_HOLDER, {"lease_id": lease_id}) == self.holder)

    def release(self, db: Connection, lease_id: str) -> bool:
        """False if another process has taken over meanwhile."""
        ours = (col(LeaseRow.id) == lease_id) & (col(LeaseRow.holder) == self.holder)
        return db.execute(delete(LeaseRow).where(ours)).rowcount > 0

    def _keep_renewing(self) -> None:
        while not self._closed.wait(RENEW_EVERY_S):
            # The work itself reports a store that stays broken.
            with suppress(StoreError), self.store.writing() as db:
                db.execute(
                    update(LeaseRow).where(col(LeaseRow.holder) == self.holder).values(renewed_at=now())
                )


def live_ids(db: Connection) -> set[str]:
    is_running = cache(_is_running)  # All of a study's leases name the same process.
    return {lease.id for lease in db.execute(select(LeaseRow)) if _is_alive(lease, is_running)}


def _this_host() -> str:
    """Where our process ids are valid. Containers and cloned machines can share a host name, but not these."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        return f"{socket.gethostname()} (boot {boot}, {Path('/proc/self/ns/pid').readlink()})"
    except OSError:  # Only Linux has them.
        return socket.gethostname()


def _is_running(host: str, pid: int) -> bool:
    """True for any process of another host, as that can't be seen from here."""
    if host != _this_host():
        return True
    import psutil  # Most lists meet no lease.

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _is_alive(lease: Row[Any], is_running: Callable[[str, int], bool] = _is_running) -> bool:
    return now() - lease.renewed_at <= EXPIRES_AFTER and is_running(lease.host, lease.pid)
