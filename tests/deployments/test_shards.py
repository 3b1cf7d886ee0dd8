"""Studies split over real workers."""

import asyncio
import json
import signal
import socket
from collections import Counter
from pathlib import Path

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from slow_thinker.models.errors import InputError
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.database import open_store
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import list_studies
from slow_thinker.studies.shards import shard_deployment
from tests.support.cluster import PATIENCE_S, kill_with_children, slowly
from tests.support.commands import start, write_json
from tests.support.standin import Answer


def write_study(folder, llm, **more):
    base = {"llm_configs": [llm], "num_proposers": 2, "num_voters": 1, "refinement_rounds": 0}
    cases = [{"title": f"Case {number}", "task": f"Plan move {number}."} for number in range(4)]
    study = {"name": "split", "cases": cases, "base": base, "shards": 2, "max_concurrent_runs": 1}
    return write_json(folder / "study.json", study | more)


def shards_of(cluster, study):
    return cluster.flow_runs(
        flows={"name": {"any_": ["shard"]}}, flow_runs={"tags": {"all_": [f"study:{study.id[:8]}"]}}
    )


@pytest.fixture
def coordinator(cluster, tmp_path):
    started = []

    def begin(study):
        started.append(start("study", study, "--json", env=cluster.environment(), cwd=tmp_path))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.communicate()


def test_two_workers_and_postgresql_finish_although_one_is_killed(
    cluster, coordinator, provider, postgres_url, tmp_path, home, monkeypatch
):
    monkeypatch.setenv("SLOW_THINKER_DATABASE_URL", postgres_url)
    store, killed = open_store(), False

    async def hold_the_votes(seen):
        while seen.schema_name == "vote" and not killed:
            await asyncio.sleep(0.1)

    def worker(name):
        return cluster.worker(tmp_path, "--limit", "1", SLOW_THINKER_HOME=tmp_path / name)

    provider.script = hold_the_votes
    with worker("first") as doomed, worker("second"):
        process = coordinator(write_study(tmp_path, provider.llm()))
        slowly(lambda: sum(seen.schema_name == "vote" for seen in provider.requests) == 2 or process.poll())
        kill_with_children(doomed)
        killed = True
        out, err = process.communicate(timeout=PATIENCE_S)

    assert process.returncode == 0, err
    assert "is run again" in err
    [study] = list_studies(store)
    runs = [load_run(store, each.id) for each in list_runs(store)]
    assert sorted((run.status, run.title) for run in runs) == [("completed", f"Case {n}") for n in range(4)]
    assert Counter(seen.schema_name for seen in provider.requests) == {"proposal": 8, "vote": 4 + 1}
    assert Counter(each["state_type"] for each in shards_of(cluster, study)) == {"COMPLETED": 2, "CRASHED": 1}
    page = Path(json.loads(out)["report"]).read_text()
    for run in runs:
        assert f"../runs/{run.id}.html" in page
        assert (home / "reports" / "runs" / f"{run.id}.html").exists()
    store.engine.dispose()


def test_ctrl_c_cancels_the_shards_and_the_budget_stops_them(cluster, coordinator, provider, store, tmp_path):
    provider.script = lambda seen: Answer(delay=600)
    llm = provider.llm(max_tokens=1000)
    with cluster.worker(tmp_path, "--limit", "1"):
        process = coordinator(write_study(tmp_path, llm))
        slowly(lambda: provider.in_flight == 2 or process.poll())
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=PATIENCE_S)

        assert process.returncode == 130, err
        [study] = list_studies(store)
        assert [cluster.ended(each["id"])["state_type"] for each in shards_of(cluster, study)] == [
            "CANCELLED"
        ] * 2
        assert [run.status for run in list_runs(store)] == ["interrupted"]

        process = coordinator(write_study(tmp_path, llm, budget_usd=0.001))
        _, err = process.communicate(timeout=PATIENCE_S)

    assert process.returncode == 4, err
    assert len(provider.requests) == 2
    assert "OverBudget" in [each["state_name"] for each in shards_of(cluster, study)]


def test_a_worker_with_another_store_spends_nothing(cluster, provider, tmp_path):
    with cluster.worker(tmp_path):
        parameters = {"study_id": "elsewhere", "shard": 0, "shards": 2, "max_concurrent_runs": 1}
        flow_run = cluster.ended(cluster.start("shard/default", **parameters))
    assert flow_run["state_type"] == "FAILED"
    assert "same SLOW_THINKER_DATABASE_URL" in flow_run["state"]["message"]


def test_shards_need_a_shared_server():
    with Workspace() as workspace, pytest.raises(InputError, match="slow-thinker serve"):
        shard_deployment(workspace)


def test_shards_need_their_deployment(prefect):
    with Workspace() as workspace, pytest.raises(InputError, match="prefect deploy --all"):
        shard_deployment(workspace)


def test_workers_of_another_host_cannot_share_sqlite(monkeypatch):
    with socket.create_server(("127.0.0.2", 0)) as elsewhere:
        url = f"http://127.0.0.2:{elsewhere.getsockname()[1]}/api"
        monkeypatch.setenv("PREFECT_API_URL", url)
        with (
            temporary_settings({PREFECT_API_URL: url}),
            Workspace() as workspace,
            pytest.raises(InputError, match="same PostgreSQL database"),
        ):
            shard_deployment(workspace)


def test_shards_resume_an_outages_runs_then_match_their_panels_cost_and_judge_their_own_pairs(
    cluster, provider, coordinator, tmp_path
):
    judge = {"name": "duel", "type": "pairwise", "llm_config": provider.llm("critic")}
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    cases = [{"task": f"Plan move {number}."} for number in range(2)]
    design = {
        "name": "split",
        "cases": cases,
        "base": base,
        "baselines": ["equal-cost"],
        "evaluators": [judge],
    }
    file = write_json(tmp_path / "study.json", design | {"shards": 2})

    def run():
        return json.loads(coordinator(file).communicate(timeout=PATIENCE_S)[0])

    with cluster.worker(tmp_path):
        provider.script = lambda seen: Answer(status=401) if seen.model == "m2" else None
        stopped = run()
        provider.script = None
        resumed = run()

    (fault,) = stopped["findings"]["faults"]
    assert (stopped["exit_code"], fault["source"], fault["runs"]) == (1, "openai/m2", {"base": 2})
    assert (resumed["id"], resumed["exit_code"]) == (stopped["id"], 0)
    runs = [load_run(open_store(), each.id) for each in list_runs(open_store())]
    assert [len(run.calls) for run in runs if run.cell.arm == "base"] == [4 + 1] * 2
    (found,) = resumed["findings"]["pairwise"]
    assert [pair["basis"] for pair in found["pairs"]] == ["judged"] * 2
    assert sum(seen.schema_name == "pairwise" for seen in provider.requests) == 4
    assert len(provider.requests) == sum(len(run.calls) for run in runs) + 4
