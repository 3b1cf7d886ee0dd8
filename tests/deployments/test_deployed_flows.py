"""prefect.yaml's deployments, on a real server with a real worker. Each flow run takes seconds to start."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from slow_thinker.flows.study import study as study_flow
from slow_thinker.models.base import new_id
from slow_thinker.models.errors import InputError
from slow_thinker.runtime.requests import deployed_request
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import list_studies
from tests.support.cluster import slowly
from tests.support.commands import ROOT, wait_until, write_json
from tests.support.firings import nightly, scoring, webhook
from tests.support.standin import Answer

CANARY = "sk-canary-0123456789abcdef"
WITH_KEY = {"llm_configs": [{"model": "openai/m", "api_key": CANARY}]}
HOLD_A_SLOT = """
import os, time
from slow_thinker.runtime.orchestration.shared_limits import SharedLimits
limits = SharedLimits(time.sleep)
limits.restrict("abandoned", 1, None)
with limits.turn("abandoned"):
    os.kill(os.getpid(), 9)
"""


@pytest.fixture(scope="module")
def folder(cluster, tmp_path_factory):
    """Where the worker was started."""
    started_in = tmp_path_factory.mktemp("worker")
    (started_in / "case.md").write_text("Plan an office move.")
    (started_in / ".env").write_text("FROM_DOTENV=key-from-dotenv-0123456789")
    with cluster.worker(started_in, SLOW_THINKER_HOME=started_in / "home"):
        yield started_in


@pytest.fixture(autouse=True)
def home(folder, monkeypatch):
    monkeypatch.setenv("SLOW_THINKER_HOME", str(folder / "home"))


@pytest.fixture(scope="module", autouse=True)
def slots_of_a_killed_process(cluster):
    """Killed first and looked at last, as its lease lasts a minute."""
    subprocess.run([sys.executable, "-c", HOLD_A_SLOT], env=cluster.environment(), cwd=cluster.folder)

    def taken():
        return cluster.get("/v2/concurrency_limits/abandoned calls")["active_slots"]

    assert taken() == 1
    return taken


def run_of(store, flow_run_id):
    runs = [load_run(store, each.id) for each in list_runs(store)]
    [run] = [each for each in runs if each.flow_run_id == flow_run_id]
    return run


def small_study(provider):
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    return {"name": "small", "cases": ["case.md"], "base": base, "repeats": 2}


def test_a_run_and_then_its_analysis(cluster, folder, provider, store):
    save = f"from prefect.blocks.system import Secret; Secret(value={CANARY!r}).save('my-key')"
    subprocess.run([sys.executable, "-c", save], env=cluster.environment(), cwd=cluster.folder, check=True)
    panel = [provider.llm("m1", api_key_block="my-key"), provider.llm("m2", api_key_env="FROM_DOTENV")]
    write_json(folder / "base.json", {"llm_configs": panel})
    before = set(folder.iterdir())

    flow_run = cluster.ended(cluster.deployment_run("collaborate/default", case="case.md", base="base.json"))

    assert flow_run["state_type"] == "COMPLETED", flow_run["state"]
    run = run_of(store, flow_run["id"])
    assert run.status == "completed"
    assert {f"case:{run.prompt_id[:8]}", f"config:{run.config_id[:8]}"} <= set(flow_run["tags"])
    assert {(seen.model, seen.headers["authorization"]) for seen in provider.requests} == {
        ("m1", f"Bearer {CANARY}"),
        ("m2", "Bearer key-from-dotenv-0123456789"),
    }
    assert set(folder.iterdir()) == before
    assert f"/runs/flow-run/{flow_run['id']}" in Path(run.report).read_text()
    artifacts = cluster.post("/artifacts/filter", {"flow_runs": {"id": {"any_": [flow_run["id"]]}}})
    assert any(run.report in each["data"].replace("\\", "") for each in artifacts)
    written = [path for place in (folder, cluster.folder) for path in place.rglob("*") if path.is_file()]
    assert not [path for path in written if CANARY.encode() in path.read_bytes()]

    analyst = json.dumps({"analyst": {"llm_configs": [provider.llm("analyst")]}})
    analysis = cluster.ended(cluster.deployment_run("analyze/default", run=run.id, base=analyst))

    assert analysis["state_type"] == "COMPLETED", analysis["state"]
    assert len(load_run(store, run.id).analyses) == 1


def test_cancel_interrupts_and_retry_resumes_until_it_completes(cluster, provider, store, record_property):
    base = {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)], "refinement_rounds": 0}
    provider.script = lambda seen: Answer(status=401)
    flow_run_id = cluster.start("collaborate/default", case={"task": "Plan a retreat."}, base=base)

    failed = cluster.ended(flow_run_id)
    assert failed["state_type"] == "FAILED"
    assert "no valid proposal" in failed["state"]["message"]
    run = run_of(store, flow_run_id)
    assert run.status == "failed"

    provider.requests.clear()
    provider.script = lambda seen: Answer(delay=600) if seen.model == "m3" else None
    cluster.set_state(flow_run_id, type="SCHEDULED", name="AwaitingRetry")
    slowly(lambda: len(load_run(store, run.id).proposals) == 2 and provider.in_flight)
    clicked = time.monotonic()
    cluster.set_state(flow_run_id, type="CANCELLING")
    wait_until(lambda: load_run(store, run.id, texts=False).status != "running")
    record_property("seconds_from_cancel_to_interrupted", round(time.monotonic() - clicked, 2))

    stopped = load_run(store, run.id)
    assert (stopped.status, stopped.error) == ("interrupted", "Interrupted.")
    assert cluster.ended(flow_run_id)["state_type"] == "CANCELLED"

    provider.script = None
    cluster.set_state(flow_run_id, type="SCHEDULED", name="AwaitingRetry")

    assert cluster.ended(flow_run_id)["state_type"] == "COMPLETED"
    resumed = run_of(store, flow_run_id)
    assert (resumed.id, resumed.status) == (run.id, "completed")
    drafts = Counter(seen.model for seen in provider.requests if seen.schema_name == "proposal")
    assert drafts == {"m1": 1, "m2": 1, "m3": 2}


def test_a_retry_takes_a_raised_budget_but_no_other_panel(collaborate, provider):
    run = collaborate(budget_usd=0)
    base = run.config.model_dump(mode="json")
    assert deployed_request(run.id, "Go", None, base, {"budget_usd": 5}).config.budget_usd == 5
    with pytest.raises(InputError, match="Start a new flow run"):
        deployed_request(run.id, "Go", None, base, {"llm_configs": [provider.llm("other")]})


def test_a_task_given_as_a_case_is_told_where_it_belongs():
    with pytest.raises(InputError, match="put it in `task`"):
        deployed_request(new_id(), "", "Plan a fair in May.", None, {})


def test_a_study_and_then_its_schedule(cluster, folder, provider, store):
    write_json(folder / "study.yaml", small_study(provider))

    by_hand = cluster.ended(cluster.deployment_run("study/default", study="study.yaml"))

    assert by_hand["state_type"] == "COMPLETED", by_hand["state"]
    [first] = list_studies(store)
    assert f"study:{first.id[:8]}" in by_hand["tags"]

    deployment = cluster.get("/deployments/name/study/scheduled")
    [schedule] = deployment["schedules"]
    assert not schedule["active"]
    path = f"/deployments/{deployment['id']}/schedules/{schedule['id']}"

    def firings(state):
        found = cluster.flow_runs(deployments={"id": {"any_": [deployment["id"]]}})
        return [each for each in found if each["state_type"] == state]

    cluster.call("PATCH", path, {"active": True, "schedule": {"interval": 3}}).raise_for_status()
    try:
        [skipped, *_] = slowly(lambda: firings("CANCELLED"))
    finally:
        cluster.call("PATCH", path, {"active": False, "schedule": schedule["schedule"]}).raise_for_status()
    slowly(lambda: firings("COMPLETED"))

    assert "concurrency limit" in skipped["state"]["message"]
    studies = list_studies(store)
    assert [(each.status, each.design_id) for each in studies] == [("completed", first.design_id)] * 2
    assert [len(list_runs(store, study_id=each.id)) for each in studies] == [2, 2]


def test_a_firing_whose_score_fell_fails_and_calls_the_webhook(cluster, folder, provider, prefect):
    with webhook() as (url, received):
        script = [sys.executable, ROOT / "examples" / "notify_webhook.py", url]
        with subprocess.Popen(script, env=cluster.environment(), cwd=cluster.folder) as setting_up:
            before = nightly(provider, cases=1)
            provider.script = scoring(lambda seen: True)
            study_flow(before)
        assert setting_up.returncode == 0
        scheduled = "/deployments/name/study/scheduled"
        slowly(
            lambda: not cluster.get(scheduled)["global_concurrency_limit"]["active_slots"]
        )  # An earlier firing.
        provider.script = scoring(lambda seen: False)

        fired = cluster.ended(cluster.start("study/scheduled", study=before))

        assert fired["state_type"] == "FAILED"
        assert "“base” from 1.00 to 0.00 over 1 case" in fired["state"]["message"]
        [body] = slowly(lambda: received)
        assert json.loads(body) == {"text": f"{fired['name']}: {fired['state']['message']}"}


@pytest.mark.parametrize(
    ("deployment", "parameters"),
    [
        ("collaborate/default", {"case": "case.md", "base": WITH_KEY}),
        ("collaborate/default", {"case": "case.md", "base": json.dumps(WITH_KEY)}),
        ("collaborate/default", {"case": "case.md", "base": f"llm_configs:\n  - api_key: {CANARY}"}),
        ("collaborate/default", {"case": "case.md", "base": {"llm_configs": [{"api_key_env": CANARY}]}}),
        ("collaborate/default", {"case": "case.md", "overrides": {"llm_configs.0.apiKey": CANARY}}),
        ("collaborate/default", {"case": {"task": "Plan.", "config": WITH_KEY}}),
        ("analyze/default", {"run": "last", "base": {"analyst": WITH_KEY}}),
        ("study/default", {"study": {"arms": {"a": {"analyst": WITH_KEY}}}}),
    ],
)
def test_a_key_in_a_parameter_is_refused_before_it_is_stored(cluster, deployment, parameters):
    refusal = cluster.create_flow_run(deployment, **parameters)
    assert refusal.status_code == 409
    assert "api_key_env or api_key_block" in refusal.text
    assert CANARY not in json.dumps(cluster.flow_runs())


def test_every_parameter_is_described(cluster):
    deployments = cluster.post("/deployments/filter")
    fields = [
        field for each in deployments for field in each["parameter_openapi_schema"]["properties"].values()
    ]
    assert len(deployments) == 5
    assert all(field["description"] for field in fields)


def test_the_slots_of_a_killed_process_come_free(slots_of_a_killed_process):
    slowly(lambda: slots_of_a_killed_process() == 0)
