"""Flow runs on the worker of `serve`. Each takes seconds to start, so the tests share two."""

import time
from types import SimpleNamespace

import httpx
import pytest

from tests.support.commands import slow_thinker
from tests.support.homes import holding, statuses_in_a_copy

SECRET = "zanzibar"
TASK = f"Plan a fair in {SECRET}: in May."
EVENT_FLUSH_S = 6


@pytest.fixture(scope="module")
def flow_runs(site):
    stored, earlier = statuses_in_a_copy(site.home), site.flow_runs()
    deployment = site.get("/deployments/name/collaborate/default")["id"]
    asked = {"name": "My fair", "parameters": {"task": TASK, "overrides": "num_voters: 1"}}
    made = site.post(f"/deployments/{deployment}/create_flow_run", asked)["id"]
    refused = site.start("collaborate/default", task=TASK, overrides={"refinement_rounds": -1})
    return SimpleNamespace(made=site.ended(made), refused=site.ended(refused), stored=stored, earlier=earlier)


def test_a_flow_run_takes_plain_words_and_the_served_base_and_links_to_its_page(site, flow_runs):
    made = flow_runs.made
    artifacts = site.post("/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [made["id"]]}}})
    [link] = [each["data"].partition("(")[2].rstrip(")") for each in artifacts if each["key"] == "report"]

    assert (made["state_type"], made["name"]) == ("COMPLETED", "My fair")
    for path in (link, f"/reports/runs/{made['id']}.html"):
        shown = httpx.get(site.root + path, auth=tuple(site.password.split(":", 1)), follow_redirects=True)
        assert TASK in shown.text and "1 of 1 valid" in shown.text


def test_a_refusal_is_one_clear_line(site, flow_runs):
    refused = flow_runs.refused
    logs = site.post("/logs/filter", {"logs": {"flow_run_id": {"any_": [refused["id"]]}}})
    assert refused["state_type"] == "FAILED" and "refinement_rounds" in refused["state"]["message"]
    assert logs and not any("Traceback" in each["message"] for each in logs)


def test_the_store_file_holds_the_run_and_delete_leaves_no_text(site, flow_runs):
    """Keep it last, as it deletes the flow runs."""
    assert statuses_in_a_copy(site.home) == [*flow_runs.stored, "completed"]

    assert slow_thinker("delete", "last", env=site.environment).returncode == 0
    time.sleep(EVENT_FLUSH_S)  # The server must bring nothing back.
    assert holding(site.home, SECRET) == set() and site.flow_runs() == flow_runs.earlier
