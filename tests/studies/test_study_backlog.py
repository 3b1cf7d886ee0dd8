"""A study doesn't run far ahead of Prefect's history."""

import time

from prefect import flow, task
from prefect.client.schemas.sorting import TaskRunSort

from slow_thinker.runtime.orchestration.backlog import Backlog


def test_a_run_waits_until_the_server_has_recorded_an_earlier_one(prefect):
    earlier_run = task(lambda: None, name="earlier run")
    pauses = []

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            earlier_run()
        time.sleep(seconds / 10)

    @flow
    def three_runs():
        backlog = Backlog(2, pause)
        backlog.wait_for_room()
        backlog.wait_for_room()
        assert not pauses
        backlog.wait_for_room()
        assert len(pauses) >= 3
        return prefect.read_task_runs(sort=TaskRunSort.EXPECTED_START_TIME_DESC, limit=1)

    assert three_runs()[0].name.startswith("earlier run")
