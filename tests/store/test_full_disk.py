"""A full disk ends a command with a plain error."""

import resource
import shutil

import psutil
import pytest

from slow_thinker.models.errors import StoreError
from slow_thinker.store.records import list_runs
from tests.support.commands import start, write_json


def test_a_run_that_could_not_be_stored_is_not_paid_for(collaborate, provider, monkeypatch, home):
    usage = shutil.disk_usage(home.parent)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=100_000))
    with pytest.raises(StoreError, match="is full"):
        collaborate()
    assert provider.requests == []


if hasattr(psutil.Process, "rlimit"):  # Only Linux can limit another process.

    def test_a_disk_that_fills_in_mid_run_gives_no_traceback(prefect, provider, store, tmp_path):
        provider.script = lambda seen: psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (1, 1))
        base = write_json(tmp_path / "base.json", {"llm_configs": [provider.llm()]})
        process = start("--task", "Plan a move.", "--base", base)
        _, said = process.communicate()

        assert process.returncode == 1 and "Traceback" not in said and "Logging error" not in said
        assert [run.status for run in list_runs(store)] == ["interrupted"]
