"""A process id means something only where it was given out."""

import subprocess
import sys

import pytest
from sqlalchemy import update

from slow_thinker.models.tables import LeaseRow
from slow_thinker.store import leases
from slow_thinker.store.leases import AlreadyRunning, Leases


def take(store):
    with store.writing() as db:
        Leases(store).take(db, "run")


def held_by_a_process_that_is_not_here(store):
    take(store)
    with subprocess.Popen(["true"]) as ended, store.writing() as db:
        db.execute(update(LeaseRow).values(pid=ended.pid))


def test_the_lease_of_a_dead_process_here_is_free_at_once(store):
    held_by_a_process_that_is_not_here(store)
    take(store)
    with pytest.raises(AlreadyRunning):
        take(store)


if sys.platform == "linux":

    @pytest.mark.parametrize(("reader", "theirs"), [("readlink", "pid:[1]"), ("read_text", "another boot")])
    def test_another_container_or_machine_of_the_same_name_keeps_its_lease(
        store, monkeypatch, reader, theirs
    ):
        with monkeypatch.context() as elsewhere:
            elsewhere.setattr(leases.Path, reader, lambda _: theirs)
            held_by_a_process_that_is_not_here(store)
        with pytest.raises(AlreadyRunning, match="try again in a minute"):
            take(store)
