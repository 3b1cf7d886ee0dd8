"""Studies from the command line."""

import csv
import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from slow_thinker.store.records import list_runs
from slow_thinker.store.studies import list_studies
from tests.support.commands import slow_thinker, start, wait_until, write_json
from tests.support.standin import Answer


@pytest.fixture
def file(tmp_path, provider):
    """Three cases in two arms: 3 x (1 + 4) calls."""
    study = {
        "name": "[/bold] moves",
        "cases": [{"task": f"Plan move {number}."} for number in range(3)],
        "base": {"llm_configs": [provider.llm("m1"), provider.llm("m2")]},
        "baselines": ["one-call"],
        "arms": {"panel": {"refinement_rounds": 0}},
    }
    return write_json(tmp_path / "study.json", study)


def hold_the_votes(provider, file, *arguments):
    provider.script = lambda seen: Answer(delay=600) if seen.schema_name == "vote" else None
    process = start("study", file, *arguments)
    wait_until(lambda: len(provider.requests) == 15 or process.poll() is not None)
    return process


@pytest.mark.usefixtures("used_home")
def test_forty_runs_at_once_complete_and_prefects_history_has_every_call(tmp_path, provider, home, store):
    provider.delay = 1
    study = {
        "name": "forty",
        "cases": [{"task": f"Plan move {number}."} for number in range(40)],
        "base": {"llm_configs": [provider.llm(f"m{slot}") for slot in range(5)], "refinement_rounds": 2},
        "max_concurrent_runs": 40,
    }
    study["base"]["generate_report"] = False  # Writing reports would give the server time to catch up.
    done = slow_thinker("study", write_json(tmp_path / "forty.json", study), "--json")

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["progress"]["spent"]["calls"] == len(provider.requests) == 800
    runs = list_runs(store)
    assert [run.status for run in runs] == ["completed"] * 40
    assert max(run.created_at for run in runs) < min(run.finished_at for run in runs)
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as history:
        tasks = history.execute("SELECT name, state_type FROM task_run").fetchall()
        assert history.execute("SELECT state_type FROM flow_run").fetchall() == [("COMPLETED",)]
        events = history.execute("SELECT id FROM events WHERE event LIKE 'prefect.task-run.%'").fetchall()
        assert len(history.execute("SELECT id FROM log").fetchall()) < 20
    assert len(events) == 3 * len(tasks)
    assert sum(name.startswith(("propose ", "vote ")) for name, _ in tasks) == 800
    assert {state for _, state in tasks} == {"COMPLETED"}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_interrupts_the_study_and_its_runs(prefect, provider, file, store, sent):
    process = hold_the_votes(provider, file, "--json")
    process.send_signal(sent)
    stdout, stderr = process.communicate(timeout=120)

    assert (process.returncode, json.loads(stdout)["status"]) == (130, "interrupted"), stderr
    assert "Traceback" not in stderr
    panel = [(run.status, run.error) for run in list_runs(store) if run.cell.arm == "panel"]
    assert panel == [("interrupted", "Interrupted.")] * 3


def test_a_killed_study_resumes_and_asks_for_no_stored_answer(prefect, provider, file, store, tmp_path):
    process = hold_the_votes(provider, file)
    wait_until(lambda: sum(run.status == "completed" for run in list_runs(store)) == 3)
    process.kill()
    process.communicate()
    (listed,) = json.loads(slow_thinker("studies", "--json").stdout)
    assert (listed["status"], listed["progress"]["spent"]["unpriced_calls"]) == ("interrupted", 6)

    provider.script = None
    done = slow_thinker("study", file, "--export", tmp_path / "out")

    assert done.returncode == 0 and f"Resuming study {listed['id'][:8]}: 3 of 6 runs" in done.stderr
    assert [seen.schema_name for seen in provider.requests[15:]] == ["vote"] * 6
    assert "6/6 runs · cost so far at least $" in done.stderr
    assert "[/bold] moves" in done.stdout and "(baseline)" in done.stdout
    (exported,) = (tmp_path / "out").glob("*.csv")
    table = csv.DictReader(exported.read_text().splitlines())
    assert sorted(row["run_id"] for row in table) == sorted(run.id for run in list_runs(store))

    again = json.loads(slow_thinker("studies", "[/bold] moves", "--json").stdout)
    assert (again["id"], again["findings"]["status"], len(provider.requests)) == (
        listed["id"],
        "completed",
        21,
    )


def test_a_dry_run_counts_runs_and_calls_and_stores_nothing(provider, file, store):
    estimate = json.loads(slow_thinker("study", file, "--dry-run", "--json").stdout)

    assert (estimate["runs"], estimate["most_calls"]) == (6, 15)
    assert 0 < estimate["low_usd"] < estimate["high_usd"]
    assert (provider.requests, list_studies(store)) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["study", '{"name": "s", "cases": [{"task": "x"}], "arms": {"a": {"peer": 1}}}'], 2, "`peers`"),
        (["studies"], 0, "No studies yet"),
        (["studies", "last"], 2, "No stored study"),
    ],
)
def test_quick_answers_import_neither_prefect_nor_litellm(arguments, code, words):
    done = slow_thinker(*arguments, fresh=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == code and words in done.stdout + done.stderr
    assert "typer" in imported and not imported & {"prefect", "litellm", "scipy"}
