"""The Python API. Each test starts a worker process, so related checks share a test."""

import asyncio
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from prefect import flow, tags, task
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, temporary_settings

from slow_thinker import api
from tests.support.commands import ROOT, wait_until, write_json
from tests.support.homes import statuses_in_a_copy
from tests.support.standin import Answer

CASE = {"task": "Plan a move."}
KEY = "sk-written-in-the-file-123"


@pytest.fixture
def base(provider, prefect):
    return {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}


def test_runs_and_studies_can_be_made_listed_and_loaded(base):
    run = api.run(CASE, base, {"num_voters": 1})

    assert (run.status, len(run.calls)) == ("completed", 3)
    assert api.load_run(run.id[:8]) == api.resume("last") == run
    assert [each.id for each in api.list_runs()] == [run.id]
    with pytest.raises(api.InputError, match="num_voters"):
        api.start(CASE, base, {"num_voter": 1})

    async def notebook():
        side_by_side = await asyncio.gather(*(asyncio.to_thread(api.run, CASE, base) for _ in range(2)))
        return [api.run(CASE, base), *side_by_side]

    assert [run.status for run in asyncio.run(notebook())] == ["completed"] * 3

    outcome = api.run_study({"name": "s", "cases": [CASE], "base": base, "matrix": {"num_voters": [1, 2]}})
    assert outcome.status == "completed"
    assert [row["calls"] for row in api.study_rows(outcome.id)] == [3, 4]


@pytest.mark.usefixtures("used_home")
def test_inside_a_flow_a_run_is_its_subflow_even_after_a_run_on_its_own_server(base, prefect, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")  # The server is then only in this program's Prefect settings.
    monkeypatch.delenv("PREFECT_API_AUTH_STRING")
    with temporary_settings({PREFECT_API_URL: None}):
        api.run(CASE, base)

    def plan():
        return flow_run.id, api.run(CASE, base).flow_run_id

    async def plan_in_a_loop():
        return plan()

    with tags("mine"):
        pairs = [asyncio.run(flow(plan_in_a_loop)()), *flow(lambda: [plan(), task(plan)()])()]
    assert len({child_id for _, child_id in pairs}) == 3
    for parent_id, child_id in pairs:
        child = prefect.read_flow_run(child_id)
        link = prefect.read_task_run(child.parent_task_run_id)
        assert (str(link.flow_run_id), link.state_name, child.name) == (parent_id, "Completed", CASE["task"])
        assert "mine" in child.tags
    last = FlowRunFilter(id={"any_": [child.id]})
    wait_until(lambda: prefect.read_task_runs(flow_run_filter=last), timeout_s=30)


def test_a_run_cancelled_during_start_up_can_be_resumed_and_a_dead_worker_is_replaced(base, provider):
    early = api.start(CASE, base)
    early.cancel()
    assert (early.result().status, provider.requests) == ("interrupted", [])
    assert api.resume(early.id).status == "completed"

    provider.script = lambda seen: Answer(delay=600)
    orphan = api.start(CASE, base)
    wait_until(lambda: provider.in_flight)
    workers = [p for p in psutil.Process().children() if "slow_thinker.service.worker" in p.cmdline()]
    max(workers, key=psutil.Process.create_time).kill()
    with pytest.raises(api.SlowThinkerError, match="worker process ended"):
        orphan.result()
    provider.script = None
    assert api.resume(orphan.id).status == "completed"


def host(*arguments, folder):
    """A program with no Prefect server configured."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("kind", ["plain", "libraries"])
@pytest.mark.usefixtures("used_home")
def test_with_its_own_server_it_changes_nothing_in_the_host(kind, provider, tmp_path, home, monkeypatch):
    monkeypatch.delenv("SLOW_THINKER_HOME")
    if kind == "libraries":  # For the host's own import, which would fetch prices and load .env.
        monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        monkeypatch.setenv("LITELLM_MODE", "PRODUCTION")
    else:
        monkeypatch.delenv("DO_NOT_TRACK")
    (tmp_path / ".env").write_text(f"SLOW_THINKER_HOME={home}\nMY_KEY={KEY}\n")
    base = {"llm_configs": [provider.llm(api_key_env="MY_KEY")], "refinement_rounds": 0}

    program = ROOT / "tests/support/host_program.py"
    done = host(program, write_json(tmp_path / "base.json", base), kind, folder=tmp_path)

    completed = ["completed"] * 4
    assert json.loads(done.stdout) == {"changed": [], "tables": ["runs"], "listed": 4, "statuses": completed}
    assert done.stderr == "ERROR:host:The host's own error.\n"
    assert {seen.headers["authorization"] for seen in provider.requests} == {f"Bearer {KEY}"}
    assert statuses_in_a_copy(home) == completed and not list(home.glob("store.db-*"))
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as history:
        assert history.execute("SELECT state_type FROM flow_run").fetchall() == [("COMPLETED",)] * 4
        per_run = (
            "SELECT DISTINCT count(*), sum(state_type != 'COMPLETED') FROM task_run GROUP BY flow_run_id"
        )
        [(tasks, unfinished)] = history.execute(per_run).fetchall()
    assert tasks > len(provider.requests) / 4 and unfinished == 0


def test_a_run_that_is_left_going_is_interrupted_as_the_program_ends(base, provider, tmp_path, home):
    provider.script = lambda seen: Answer(delay=600)
    script = f"""
from slow_thinker import api
next(event for event in api.start({CASE}, {base}).events() if event.kind == "call_started")
"""
    host("-c", script, folder=tmp_path)
    assert statuses_in_a_copy(home) == ["interrupted"] and not list(home.glob("store.db-*"))


def test_an_address_in_the_env_file_gets_no_key_of_the_shell(prefect, provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-shell-123")
    (tmp_path / ".env").write_text(f"OPENAI_API_BASE={provider.llm()['api_base']}\nOTHER_API_KEY={KEY}\n")
    base = {"llm_configs": [{"model": "openai/gpt-4o"}]}

    with pytest.raises(api.InputError, match="OTHER_API_KEY is written in"):
        api.start({"task": f"Rotate {KEY}."}, base)
    with pytest.raises(api.InputError, match=r"OPENAI_API_BASE in this folder's \.env"):
        api.run(CASE, base)
    assert not provider.requests and not api.list_runs() and "OPENAI_API_BASE" not in os.environ
