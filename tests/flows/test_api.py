"""The Python API."""

import asyncio

import pytest
from prefect import flow
from prefect.runtime import flow_run

from slow_thinker import api

CASE = {"task": "Plan a move."}


@pytest.fixture
def base(provider, prefect):
    return {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}


def test_a_run_can_be_made_listed_and_loaded(base):
    run = api.run(CASE, base, {"num_voters": 1})

    assert (run.status, len(run.calls)) == ("completed", 3)
    assert api.load_run(run.id[:8]) == api.resume("last") == run
    assert [each.id for each in api.list_runs()] == [run.id]
    with pytest.raises(api.InputError, match="num_voters"):
        api.run(CASE, base, {"num_voter": 1})


def test_it_works_inside_a_running_event_loop(base):
    async def notebook():
        side_by_side = await asyncio.gather(*(asyncio.to_thread(api.run, CASE, base) for _ in range(2)))
        return [api.run(CASE, base), *side_by_side]

    assert [run.status for run in asyncio.run(notebook())] == ["completed"] * 3


@pytest.mark.parametrize("is_async", [False, True])
def test_inside_a_flow_a_run_is_its_subflow(base, prefect, is_async):
    def plan():
        return flow_run.id, api.run(CASE, base).flow_run_id

    async def plan_in_a_loop():
        return plan()

    parent_id, child_id = asyncio.run(flow(plan_in_a_loop)()) if is_async else flow(plan)()
    link = prefect.read_task_run(prefect.read_flow_run(child_id).parent_task_run_id)
    assert str(link.flow_run_id) == parent_id


def test_a_study_gives_a_row_for_each_run(base):
    outcome = api.run_study({"name": "s", "cases": [CASE], "base": base, "matrix": {"num_voters": [1, 2]}})

    assert outcome.status == "completed"
    assert [row["calls"] for row in api.study_rows(outcome.id)] == [3, 4]
