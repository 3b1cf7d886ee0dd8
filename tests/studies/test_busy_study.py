"""What a study does so that its calls get the processor, and that none of it loses anything."""

import os
import sys
import threading

import pytest
from prefect import flow, task
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import flow_run

from slow_thinker.runtime.orchestration import one_core
from slow_thinker.runtime.orchestration.event_batches import events_in_batches
from slow_thinker.runtime.session import Session
from slow_thinker.service.studies import study_locally
from slow_thinker.store.records import list_runs
from slow_thinker.studies.design import study_request
from slow_thinker.studies.listener import StudyListener
from slow_thinker.studies.publishing import publish_study
from tests.support.commands import wait_until


def study_of(provider, runs, **settings):
    cases = [{"task": f"Plan move {number}."} for number in range(runs)]
    base = {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)], **settings}
    return {"name": "busy", "cases": cases, "base": base, "max_concurrent_runs": runs}


def test_batched_tasks_belong_to_their_flow_run_like_any_other(prefect):
    step = task(lambda: None, name="step")

    @flow
    def some_in_batches():
        step()
        with events_in_batches():
            step.with_options(tags=["batched"])()
        step()
        return FlowRunFilter(id={"any_": [flow_run.id]})

    ours = some_in_batches()

    def completed():
        found = [
            each for each in prefect.read_task_runs(flow_run_filter=ours) if each.state_name == "Completed"
        ]
        return len(found) == 3 and found

    task_runs = sorted(wait_until(completed), key=lambda each: each.start_time)
    assert [each.tags for each in task_runs] == [[], ["batched"], []]
    assert all(each.expected_start_time <= each.start_time <= each.end_time for each in task_runs)
    states = [{state.name for state in prefect.read_task_run_states(each.id)} for each in task_runs]
    assert states[0] - states[1] == {"Pending"}
    assert states[1] == {"Running", "Completed"}


@pytest.mark.parametrize("is_busy", [True, False])
def test_every_run_has_its_report_at_the_end_and_only_an_idle_study_writes_them_sooner(
    prefect, provider, store, monkeypatch, is_busy
):
    monkeypatch.setattr(Session, "was_short_of_processor", is_busy)
    written_early = []

    def publish(*arguments):
        written_early.extend(run.id for run in list_runs(store) if run.report)
        return publish_study(*arguments)

    monkeypatch.setattr("slow_thinker.tasks.study_stages.publish_study", publish)
    study_locally(study_request(study_of(provider, 2)), StudyListener())
    assert len(written_early) == (0 if is_busy else 2)
    assert [bool(run.report) for run in list_runs(store)] == [True, True]


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)
def test_threads_share_one_core_only_while_the_process_is_busy(monkeypatch):
    allowed, ended = os.sched_getaffinity(0), threading.Event()
    worker = threading.Thread(target=ended.wait, daemon=True)
    spared = set(threading.enumerate())

    def cores():
        return os.sched_getaffinity(worker.native_id)

    with one_core.on_one_core_while_busy(spared):
        worker.start()
        for threshold, expected in ((-1, 1), (1e9, len(allowed)), (-1, 1)):
            monkeypatch.setattr(one_core, "_BUSY", threshold)
            wait_until(lambda expected=expected: len(cores()) == expected)
            assert os.sched_getaffinity(0) == allowed
        wait_until(lambda: os.sched_getscheduler(worker.native_id) == os.SCHED_BATCH)
    assert cores() == allowed
    assert os.sched_getscheduler(worker.native_id) == os.sched_getscheduler(0)
    ended.set()
