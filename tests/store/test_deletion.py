"""After `delete`, no byte in the home folder holds the text, and the user is told what does."""

import json
import socket
import sqlite3
from contextlib import closing

import pytest

from slow_thinker.models.errors import InputError, StoreError
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.requests import revision_request
from slow_thinker.service.deletion import delete_everywhere
from slow_thinker.service.local_flow import run_locally
from slow_thinker.store import database
from slow_thinker.store.database import open_store
from slow_thinker.store.deletion_scope import plan_deletion
from slow_thinker.store.leases import Leases
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.runs import import_run
from slow_thinker.store.studies import list_studies
from tests.support import records
from tests.support.assessors import discerning
from tests.support.commands import slow_thinker, write_json
from tests.support.history import latest_artifacts, latest_flow_runs
from tests.support.homes import ARCHIVES, compressed_texts, holding, rows, unpack
from tests.support.local_flows import resume, run_study
from tests.support.standin import Answer

SECRET = "zanzibar"


def delete(*names):
    store, notices = open_store(), []
    delete_everywhere(store, plan_deletion(store, names), notices.append)
    return notices


def quoting_the_task(seen):
    said = discerning(seen)
    if SECRET in seen.text and seen.schema_name == "proposal":
        said["steps"][1]["description"] = f"Fly to {SECRET}."
    if SECRET in seen.text and seen.schema_name == "vote":
        said["justification"] = f"It knows {SECRET}."
    return said


def refusing_in_its_words(seen):
    return Answer(status=400, error=f"No talk of {SECRET}.")


@pytest.mark.usefixtures("used_home")
def test_no_file_holds_a_run_that_failed_was_resumed_analysed_and_judged_or_a_study(provider, home, tmp_path):
    """Each command starts the home's own Prefect server."""
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    base["analyst"] = {"llm_configs": [provider.llm("critic")]}
    judged = {"evaluators": [{"type": "judge", "name": "judge", "llm_config": provider.llm("critic")}]}
    base, judged = write_json(tmp_path / "base.json", base), write_json(tmp_path / "judged.json", judged)
    (tmp_path / "notes.txt").write_text(f"Notes on {SECRET}. " * 500)
    case = {"title": f"Project {SECRET}", "task": f"Buy {SECRET}.", "attachments": ["notes.txt"]}
    study = {"name": f"{SECRET} study", "cases": [{"task": f"Sell {SECRET}."}], "base": str(base)}

    provider.script = quoting_the_task
    kept = json.loads(slow_thinker("--task", "Plan a picnic.", "--base", base, "--json").stdout)["id"]
    assert slow_thinker("study", write_json(tmp_path / "study.json", study)).returncode == 0
    provider.script = refusing_in_its_words
    failed = slow_thinker(write_json(tmp_path / "case.json", case), "--base", base, "--json")
    run_id = json.loads(failed.stdout)["id"]
    provider.script = quoting_the_task
    assert slow_thinker("resume", run_id).returncode == 0
    provider.script = refusing_in_its_words
    slow_thinker("evaluate", run_id, "--base", judged)
    assert holding(home, SECRET) > {
        "store.db",
        "prefect/prefect.db",
        "logs/slow-thinker.log",
        "reports/index.html",
    }
    compressed = compressed_texts(home, run_id)

    done = slow_thinker("delete", run_id[:8], study["name"])

    assert (done.returncode, done.stderr) == (0, "")
    assert holding(home, SECRET) == set()
    assert holding(home, *set(compressed) - set(compressed_texts(home, kept))) == set()
    assert [run.id for run in list_runs(open_store())] == [kept] and not list(home.glob("reports/studies/*"))
    history = home / "prefect" / "prefect.db"
    assert rows(history, "SELECT DISTINCT name FROM flow_run") == [("Plan a picnic.",)]
    assert rows(history, "SELECT key FROM artifact_collection WHERE instr(data, ?)", kept) == [
        ("run-summary",)
    ]


def test_a_home_that_a_release_made(home, tmp_path):
    released = unpack(ARCHIVES[0], tmp_path)
    run, study = released["runs"]["interrupted"], released["study"]
    texts = [
        run["prompt"]["title"],
        study["name"],
        "move of the bakery",
        run["proposals"][0]["steps"][0]["id"],
    ]
    assert all("store.db-wal" in holding(home, text) for text in texts)

    delete(run["id"], study["id"][:8])

    assert holding(home, *texts) == set()
    assert [each.id for each in list_runs(open_store())] == [
        released["runs"][n]["id"] for n in ("lean", "classic")
    ]
    assert list_studies(open_store()) == []


def test_a_configured_server_loses_the_run_and_keeps_another_of_the_same_task(collaborate, provider, prefect):
    provider.script = refusing_in_its_words
    gone = collaborate({"task": f"Lease {SECRET}."}, analyst={"llm_configs": [provider.llm("critic")]})
    provider.script = quoting_the_task
    resume(gone.id)
    kept = collaborate({"task": f"Lease {SECRET}."})
    revision = run_locally(revision_request(gone.id, "Sooner."), Listener())

    def flow_runs():
        return {str(each.id) for each in latest_flow_runs(prefect) if each.name == gone.title}

    before = flow_runs()
    done = slow_thinker("delete", gone.id)

    assert len(before - flow_runs()) == 3 and {kept.flow_run_id, revision.flow_run_id} <= flow_runs()
    summaries = " ".join(str(each.data) for each in latest_artifacts(prefect))
    assert f"Run {kept.id}" in summaries and f"Run {gone.id}" not in summaries
    assert "except for events" in done.stderr
    assert (
        f"quote the plan: {revision.id[:8]}\n" in done.stderr
        and f"attachment: {kept.id[:8]}\n" in done.stderr
    )


def test_a_study_keeps_the_case_of_one_deleted_run_until_it_goes_itself(prefect, provider, home, store):
    cases = [{"task": f"Rent {SECRET}."}, {"task": "Plan a picnic."}]
    base = {"llm_configs": [provider.llm()], "refinement_rounds": 0}
    study = run_study({"name": "rentals", "cases": cases, "base": base})
    gone = load_run(store, next(run.id for run in list_runs(store) if SECRET in run.title))

    assert f"Studies still hold the case: {study.id[:8]}" in slow_thinker("delete", gone.id).stderr
    assert holding(home, SECRET) == {"store.db"}
    assert gone.flow_run_id in {str(each.id) for each in latest_flow_runs(prefect)}

    delete("rentals")
    assert holding(home, SECRET, "picnic", "rentals") == set()
    assert gone.flow_run_id not in {str(each.id) for each in latest_flow_runs(prefect)}


def test_a_server_that_cannot_be_reached_is_named_and_the_run_goes_from_the_home(
    collaborate, home, monkeypatch
):
    run = collaborate({"task": f"Buy {SECRET}."})
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unserved.getsockname()[1]}/api"
        monkeypatch.setenv("PREFECT_API_URL", address)
        done = slow_thinker("delete", "last")
    assert f"{address} can't be reached" in done.stderr and run.flow_run_url in done.stderr
    assert holding(home, SECRET) == set()


def test_nothing_is_deleted_if_one_name_is_unknown_or_still_running(tmp_path):
    released, store = unpack(ARCHIVES[0], tmp_path), open_store()
    run_id, study_id = released["runs"]["lean"]["id"], released["study"]["id"]
    with store.writing() as db:
        Leases(store).take(db, f"Shard 1 of 2 of study {study_id}")
    for name, words in [
        ("no-such", "No stored run or study"),
        ("", "No stored"),
        (study_id, "still running"),
    ]:
        with pytest.raises(InputError, match=words):
            delete(run_id, name)
    assert len(list_runs(store)) == 9


def test_a_reader_that_keeps_the_text_in_the_log_is_reported_with_a_command_that_works(
    store, home, monkeypatch
):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.1)
    import_run(store, run := records.make_run())
    with closing(sqlite3.connect(home / "store.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM runs").fetchall()
        with pytest.raises(StoreError, match="slow-thinker delete --compact"):
            delete(run.id)
        reader.rollback()
        assert slow_thinker("delete", "--compact").returncode == 0
        assert holding(home, run.plan.steps[0].title) == set()
