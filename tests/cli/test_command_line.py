"""The program as a user runs it."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from slow_thinker.store.records import list_runs, load_run
from tests.support.commands import ROOT, slow_thinker, start, wait_until, write_json
from tests.support.homes import statuses_in_a_copy
from tests.support.panels import Panel, plan
from tests.support.standin import Answer

CASE = ROOT / "examples" / "software_incident_management_process.json"


@pytest.fixture
def base(tmp_path, provider):
    return write_json(
        tmp_path / "base.json", {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)]}
    )


def test_a_run_on_its_own_server_leaves_a_whole_history_no_process_and_no_key(tmp_path, provider, home):
    canary = "sk-canary-7f3a9c1e5b2d4f6a8c0e"
    (tmp_path / ".env").write_text(f"MY_KEY={canary}\n")
    models = [provider.llm(f"m{slot}", api_key_env="MY_KEY") for slot in (1, 2, 3)]
    faults = {
        ("m1", "proposal", 0): Answer(status=500, error=f"Bad day for {canary}"),
        ("m2", "vote"): Answer(status=401, error=f"Incorrect key: {canary}"),
        ("m1", "proposal", 2): plan(f"[/bold]\x1b[2J{canary}"),
    }
    provider.script = Panel(faults=faults)
    process = start(
        CASE,
        "--base",
        write_json(tmp_path / "b.json", {"llm_configs": models}),
        "-v",
        cwd=tmp_path,
        fresh=True,
    )
    children = wait_until(psutil.Process(process.pid).children)
    stdout, stderr = process.communicate(timeout=300)
    slow_thinker("export", "last", tmp_path / "exported")

    assert process.returncode == 0, stderr
    assert provider.requests[0].headers["authorization"] == f"Bearer {canary}"
    assert stdout.index("Only 2 of 3 voters") < stdout.index("  1. ") and str(home / "reports") in stdout
    assert "propose r1 P2" in stderr and "--- reply ---" in stderr and "Incorrect key" in stderr
    assert not any(unwanted in stdout + stderr for unwanted in (canary, "\x1b", "Traceback", "prefect"))
    assert not any(child.is_running() for child in children)
    assert home.stat().st_mode & 0o077 == 0
    for path in [*home.rglob("*"), *(tmp_path / "exported").rglob("*")]:
        assert not path.is_file() or canary.encode() not in path.read_bytes(), path
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as history:
        states = dict(history.execute("SELECT name, state_type FROM task_run"))
        assert list(history.execute("SELECT state_type FROM flow_run")) == [("COMPLETED",)]
    assert states.pop("vote V2") == "FAILED"
    assert list(states.values()) == ["COMPLETED"] * 14


@pytest.mark.parametrize("program", [["-m", "slow_thinker"], ["flows/run.py"]])
def test_the_other_entry_points_are_the_same_program(program, prefect, provider, base, home):
    provider.script = Panel(faults={"vote": "No."})
    command = [sys.executable, *program, CASE, "--base", base, "--set", "refinement_rounds=0", "--json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 3, done.stderr
    assert statuses_in_a_copy(home) == ["completed"] and not list(home.glob("store.db-*"))
    record = json.loads(done.stdout)
    assert (record["plan"]["decided_by"], len(record["calls"])) == ("fallback", 6)
    assert json.loads(slow_thinker("show", record["id"][:6], "--json").stdout) == record
    assert slow_thinker("show", "last").stdout.startswith("No voter chose this plan")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_what_it_stored_and_resumes_mid_round(stop, prefect, provider, base, store):
    provider.script = Panel(
        faults={("m1", "proposal", 1): "Invalid.", ("m3", "proposal", 1): Answer(delay=3600)}
    )
    process = start("--task", "Plan a move.", "--base", base, "--json")
    [listed] = wait_until(lambda: list_runs(store))
    wait_until(
        lambda: (
            [call.outcome for call in load_run(store, listed.id).calls].count("running") == 1
            and len(provider.requests) == 6
        )
    )
    wait_until(lambda: len(load_run(store, listed.id).proposals) == 4)
    if stop == signal.SIGKILL:
        rival = slow_thinker("resume", "last")
        assert rival.returncode == 2 and f"process {process.pid}" in rival.stderr
    process.send_signal(stop)
    stdout, stderr = process.communicate(timeout=60)

    if stop != signal.SIGKILL:
        assert (process.returncode, json.loads(stdout)["status"]) == (130, "interrupted"), stderr
        assert "Traceback" not in stderr
    assert [run["status"] for run in json.loads(slow_thinker("list", "--json").stdout)] == ["interrupted"]
    record = json.loads(slow_thinker("resume", "last", "--json").stdout)
    assert (record["id"], record["status"], len(provider.requests)) == (listed.id, "completed", 10)
    lost = [(call["slot"], call["cost_usd"]) for call in record["calls"] if call["outcome"] == "interrupted"]
    assert lost == [(3, None)]


def test_a_configured_server_that_is_down_is_named(provider, base):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unserved.getsockname()[1]}/api"
        done = slow_thinker(CASE, "--base", base, env=os.environ | {"PREFECT_API_URL": url})

    assert done.returncode == 1 and url in done.stderr and "PREFECT_API_URL" in done.stderr
    assert provider.requests == []


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--help"], 0, "slow-thinker CASE"),
        (["list"], 0, "No runs yet"),
        (["show", "last"], 2, "No stored run"),
        (["lsit"], 2, "slow-thinker list"),
        (["missing.json"], 2, "missing.json"),
        (["--task", "Move.", "--set", "num_voter=2"], 2, "num_voters"),
        (["--task", "Move.", CASE], 2, "one of"),
    ],
)
def test_quick_answers_import_neither_prefect_nor_litellm(arguments, code, words):
    done = slow_thinker(*arguments, fresh=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == code and words in done.stdout + done.stderr
    assert "typer" in imported and not imported & {"prefect", "litellm", "scipy"}


def test_a_dry_run_gives_calls_and_a_cost_range_and_spends_nothing(provider, base, store):
    estimate = json.loads(slow_thinker(CASE, "--base", base, "--dry-run", "--json").stdout)

    assert estimate["fewest_calls"] == estimate["most_calls"] == 9
    assert 0 < estimate["low_usd"] < estimate["high_usd"]
    assert (provider.requests, list_runs(store)) == ([], [])


def test_delete_removes_a_run_and_its_report_and_no_other(collaborate, store, home):
    kept, gone = (
        collaborate(refinement_rounds=0),
        collaborate({"task": "A secret merger."}, refinement_rounds=0),
    )
    assert slow_thinker("delete", gone.id[:8]).returncode == 0

    assert load_run(store, kept.id) == kept
    assert [run.id for run in list_runs(store)] == [kept.id]
    assert [path.stem for path in (home / "reports" / "runs").iterdir()] == [kept.id]
    assert "secret merger" not in (home / "reports" / "index.html").read_text()


def test_a_real_model_writes_plans_and_votes(prefect):
    panel = '[{"model": "local/HuggingFaceTB/SmolLM2-135M-Instruct", "temperature": 0}]'
    settings = ["--set", f"llm_configs={panel}", "--set", "num_proposers=2", "--set", "refinement_rounds=0"]
    done = slow_thinker("--task", "Plan a picnic for six.", *settings, "--json")

    assert done.returncode == 0, done.stderr
    record = json.loads(done.stdout)
    assert record["plan"]["decided_by"] == "votes" and len(record["plan"]["steps"]) >= 2
    assert all(call["cost_usd"] == 0 and call["output_tokens"] > 10 for call in record["calls"])


@pytest.mark.parametrize(("arguments", "cause"), [(["list", "--al"], "--al"), (["show"], "RUN")])
def test_a_misused_command_answers_in_json_too(arguments, cause):
    done = slow_thinker(*arguments, "--json")
    answer = json.loads(done.stdout)
    assert done.returncode == answer["exit_code"] == 2
    assert cause in answer["error"]
    assert answer["error"] in done.stderr
