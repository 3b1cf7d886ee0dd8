import sqlite3
import time
from contextlib import closing

import psutil
import pytest
from prefect import flow

from slow_thinker.runtime.orchestration.environment import BATCHED_RECORDING
from slow_thinker.runtime.orchestration.server import TemporaryServer
from slow_thinker.runtime.stages import RetryPolicy, stage


def test_an_idle_server_leaves_the_processor_alone(shared_prefect_server):
    server = psutil.Process(shared_prefect_server.process.pid)

    def is_quiet_for_a_second():
        before = sum(server.cpu_times()[:2])
        time.sleep(1)
        return sum(server.cpu_times()[:2]) - before < 0.1

    assert any(is_quiet_for_a_second() for _ in range(20))  # It may still be storing earlier tests' events.


@pytest.mark.usefixtures("used_home")
def test_a_server_that_lags_in_storing_events_has_them_all_when_it_stops(home, monkeypatch):
    monkeypatch.setitem(BATCHED_RECORDING, "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE", "1")
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as history:
        history.execute(
            "CREATE TRIGGER lag AFTER INSERT ON events BEGIN SELECT length(randomblob(5000000)); END"
        )

        @stage(RetryPolicy(OSError, []), "step")
        def step():
            pass

        @flow
        def thirty_steps():
            for _ in range(30):
                step()

        with TemporaryServer() as server, server.in_use():
            thirty_steps()

        events = history.execute("SELECT id FROM events WHERE event LIKE 'prefect.task-run.%'").fetchall()
    assert len(events) == 3 * 30
