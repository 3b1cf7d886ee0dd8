import sqlite3
import time
from contextlib import closing

import httpx
import psutil
import pytest
from prefect import flow
from prefect.settings import get_current_settings

from slow_thinker.runtime.orchestration.environment import BATCHED_RECORDING
from slow_thinker.runtime.orchestration.server import TemporaryServer, prefect_server, stop_servers
from slow_thinker.runtime.stages import RetryPolicy, stage


@stage(RetryPolicy(OSError, []), "step")
def step():
    pass


@flow
def steps(count):
    for _ in range(count):
        step()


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
        history.execute(  # Makes the server slow to store each event.
            "CREATE TRIGGER lag AFTER INSERT ON events BEGIN SELECT length(randomblob(5000000)); END"
        )
        with TemporaryServer() as server, server.in_use():
            steps(30)

        events = history.execute("SELECT id FROM events WHERE event LIKE 'prefect.task-run.%'").fetchall()
    assert len(events) == 3 * 30


@pytest.mark.usefixtures("used_home")
def test_flows_share_one_server_and_history_goes_to_its_replacement_if_it_dies(home):
    def address_of_a_flow():
        with prefect_server() as is_own:
            assert is_own
            steps(1)
            return get_current_settings().api.url

    earlier = set(psutil.Process().children())
    try:
        first = address_of_a_flow()
        assert address_of_a_flow() == first
        [server] = set(psutil.Process().children()) - earlier
        server.kill()
        server.wait()
        second = address_of_a_flow()
    finally:
        stop_servers()

    with pytest.raises(httpx.ConnectError):
        httpx.get(second, trust_env=False)
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as history:
        last_flow = "SELECT id FROM flow_run ORDER BY created DESC LIMIT 1"
        states = history.execute(f"SELECT state_type FROM task_run WHERE flow_run_id = ({last_flow})")
        assert states.fetchall() == [("COMPLETED",)]
