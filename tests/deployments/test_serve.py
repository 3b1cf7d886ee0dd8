"""`slow-thinker serve`, from a folder that is no checkout."""

import signal
import socket

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from slow_thinker.store.records import list_runs
from tests.support.cluster import PATIENCE_S, Api, serving, slowly
from tests.support.commands import slow_thinker, write_json
from tests.support.homes import statuses_in_a_copy
from tests.support.standin import Answer

DECLARED = (
    *("description", "entrypoint", "pull_steps", "work_pool_name", "job_variables", "parameters", "paused"),
    *("parameter_openapi_schema", "enforce_parameter_schema", "concurrency_options", "tags"),
)


def declared(api):
    return {
        (api.get(f"/flows/{each['flow_id']}")["name"], each["name"]): (
            {name: each[name] for name in DECLARED},
            [(one["slug"], one["active"], one["schedule"]) for one in each["schedules"]],
            (each["global_concurrency_limit"] or {}).get("limit"),
        )
        for each in api.post("/deployments/filter")
    }


def have_ended(processes):
    try:
        return all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)
    except psutil.NoSuchProcess:
        return False


def check_that_other_pages_are_kept_out(api):
    own = api.url.removesuffix("/api")
    assert api.call("POST", "/flows/count", {}, headers={"Origin": own}).status_code == 200
    for headers in ({"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "other.example"}):
        assert api.call("POST", "/flows/count", {}, headers=headers).status_code == 403
    assert Api(own).call("GET", "/v2/", headers={"Sec-Fetch-Dest": "iframe"}).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(api.url.replace("http", "ws") + "/events/in", origin="https://other.example", proxy=None)


@pytest.mark.usefixtures("used_home")
def test_serving_twice_from_one_home(cluster, provider, store, home, tmp_path):
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    write_json(tmp_path / "base.json", base)
    write_json(tmp_path / "mine.json", {"name": "mine", "cases": [{"task": "Plan a fair."}], "base": base})
    assert slow_thinker("--task", "Plan a local run.", "--base", "base.json", cwd=tmp_path).returncode == 0
    provider.script = lambda seen: Answer(delay=600)

    with serving(tmp_path, "--study", "mine.json", "--cron", "* * * * * */5") as (process, api):
        assert "Plan a local run." in [each["name"] for each in api.flow_runs()]
        assert "<title>Prefect" in Api(api.url.removesuffix("/api")).call("GET", "/v2/").text
        assert api.get("/admin/settings")["server"]["analytics_enabled"] is False
        check_that_other_pages_are_kept_out(api)
        password = api.password
        own = api.get("/deployments/name/analyze/default")["id"]
        api.call("PATCH", f"/deployments/{own}", {"parameters": {"run": "last"}}).raise_for_status()
        api.post(f"/deployments/{own}/schedules", [{"schedule": {"cron": "0 3 1 1 *"}, "active": True}])
        slowly(lambda: provider.in_flight == 2)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 130
        assert have_ended(family)
    assert statuses_in_a_copy(home) == ["completed", "interrupted"]
    assert (list_runs(store)[0].status, list_runs(store)[0].error) == ("interrupted", "Interrupted.")

    with serving(tmp_path) as (process, api):
        others = [each for each in api.flow_runs() if each["deployment_id"] != own]
        assert not [each for each in others if each["state_type"] in ("SCHEDULED", "PENDING", "RUNNING")]
        assert api.password == password
        served, from_yaml = declared(api), declared(cluster)
        kept, schedules, _ = served.pop(("analyze", "default"))
        assert (kept["parameters"], schedules[0][1], len(schedules)) == ({"run": "last"}, True, 1)
        assert served == {name: each for name, each in from_yaml.items() if name != ("analyze", "default")}
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        slowly(lambda: have_ended(family))


def test_a_busy_port_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = slow_thinker("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 2
    assert "already in use" in done.stderr
    assert "--port" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cron", "0 2 * * *"], "go together"),
        (["--study", "missing.json", "--cron", "0 2 * * *"], "no such study file"),
        (["--study", "study.json", "--cron", "nightly"], "no cron expression"),
        (["--study", "study.json", "--cron", "0 2 * * *", "--timezone", "Mars"], "no time zone"),
    ],
)
def test_a_bad_schedule_starts_nothing(options, message, tmp_path):
    write_json(tmp_path / "study.json", {"name": "s", "cases": [{"task": "Plan."}]})
    done = slow_thinker("serve", "--port", "0", *options, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
