"""Once nothing is running, store.db alone holds every run."""

import signal
import sqlite3
from contextlib import closing

import pytest

from slow_thinker import api
from slow_thinker.flows.collaborate import collaborate as deployed_flow
from slow_thinker.store.runs import import_run
from tests.support import records
from tests.support.commands import start, wait_until, write_json
from tests.support.homes import statuses_in_a_copy
from tests.support.standin import Answer

CASE = {"task": "Plan a move."}


@pytest.fixture
def base(prefect, provider, tmp_path):
    return write_json(tmp_path / "base.json", {"llm_configs": [provider.llm()], "refinement_rounds": 0})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_after_an_interruption(base, provider, home, number):
    provider.script = lambda seen: Answer(delay=600)
    process = start("--task", CASE["task"], "--base", base)
    wait_until(lambda: provider.requests)
    process.send_signal(number)
    process.communicate()
    assert statuses_in_a_copy(home) == ["interrupted"] and not list(home.glob("store.db-*"))


def test_as_soon_as_a_function_or_a_flow_returns(base, home):
    api.run(CASE, base)
    deployed_flow(CASE, str(base))
    api.run_study({"name": "s", "cases": [CASE], "base": str(base)})
    assert len(api.list_runs()) == 3 and not list(home.glob("store.db-*"))
    assert statuses_in_a_copy(home) == ["completed"] * 3


def test_while_another_program_has_the_database_open(store, home):
    with closing(sqlite3.connect(home / "store.db")) as viewer:
        viewer.execute("SELECT * FROM runs").fetchall()
        with store.kept_open():
            import_run(store, records.make_run())
        assert statuses_in_a_copy(home) == ["completed"]
