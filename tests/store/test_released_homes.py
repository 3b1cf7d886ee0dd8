"""A home and an export that a release made give what that release printed. See support/release_archive.py."""

import html
import json

import pytest
from sqlalchemy import update

from slow_thinker.models.tables import StudyRow
from slow_thinker.protocol.prompts import built_in_templates
from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.runtime.requests import resume_request
from slow_thinker.store.database import SCHEMA_REVISION, open_store
from slow_thinker.store.exporting import export_folder
from slow_thinker.store.importing import read_export, run_folders
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import load_study
from slow_thinker.studies.design import study_request
from slow_thinker.studies.publishing import publish_study, study_outcome
from tests.support.commands import slow_thinker
from tests.support.homes import ARCHIVES, statuses_in_a_copy, unpack
from tests.support.release_archive import study_file
from tests.support.standin import PRICE


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition(".")[0])
def released(request, tmp_path):
    return unpack(request.param, tmp_path)


def assert_holds(now, then, path=""):
    """Fields may have been added since."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{path}.{key}"
            assert_holds(now[key], value, f"{path}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for place, (ours, theirs) in enumerate(zip(now, then, strict=True)):
            assert_holds(ours, theirs, f"{path}.{place}")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), path


def assert_is_whole(run, printed):
    # The settings are held by their identity, as a default may be spelled otherwise now.
    assert_holds(
        run.model_dump(mode="json"), {k: v for k, v in printed.items() if k not in ("report", "config")}
    )
    assert (run.prompt.id, run.config.id) == (printed["prompt_id"], printed["config_id"])


def test_the_current_schema_has_its_archive():
    assert ARCHIVES[-1].name == f"{SCHEMA_REVISION}.tar.xz"


def test_runs_that_are_still_in_the_log_open_whole_and_move_into_the_database(released, home):
    if (home / "store.db-wal").exists():  # The first release left its newest runs there.
        assert len(statuses_in_a_copy(home)) < 9
    listed = json.loads(slow_thinker("list", "--json").stdout)
    assert len(listed) == len(statuses_in_a_copy(home)) == 9

    runs = {name: load_run(open_store(), run["id"]) for name, run in released["runs"].items()}
    for name, run in runs.items():
        assert_is_whole(run, released["runs"][name])
    assert [run.status for run in runs.values()] == ["completed", "completed", "interrupted"]
    assert (len(runs["classic"].scores), runs["classic"].analyses[0].status) == (9, "completed")


def test_every_run_has_its_report_and_its_place_in_the_library(released):
    store = open_store()
    for listed in list_runs(store):
        run, page = (
            load_run(store, listed.id),
            html.unescape(publish_run(store, listed.id).read_text("utf-8")),
        )
        steps = run.plan.steps if run.plan else run.proposals[0].steps
        assert all(step.title in page for step in steps)
    library = publish_library(store).read_text("utf-8")
    assert all(run["id"] in library for run in released["runs"].values())


def test_the_interrupted_run_can_be_resumed_under_its_identity(released):
    printed = released["runs"]["interrupted"]
    request = resume_request(load_run(open_store(), printed["id"]))
    assert (request.id, request.config.id) == (printed["id"], printed["config_id"])


def test_the_study_has_its_identity_rows_and_findings(released):
    store, printed = open_store(), released["study"]
    study = load_study(store, printed["id"])
    # The same file must find this study again, or an unfinished one would be paid for twice.
    address = next(iter(study.design.configs.values())).llm_configs[0].api_base
    llms = [{"model": f"openai/m{slot}", "api_base": address, "price": PRICE} for slot in (1, 2, 3)]
    anew = study_request(study_file(llms)).design  # It is finished, so a new one gets today's prompts.
    assert next(iter(anew.configs.values())).prompts["refine"] == built_in_templates()["refine"]
    with store.writing() as db:
        db.execute(update(StudyRow).values(status="interrupted"))
    assert study_request(study_file(llms)).design.id == study.design.id
    with store.writing() as db:
        db.execute(update(StudyRow).values(status=study.status))

    outcome = study_outcome(store, study.id, publish_study(store, study.id, pytest.fail))
    assert_holds(outcome.progress.model_dump(mode="json"), printed["progress"])
    with open(outcome.jsonl, encoding="utf-8") as lines:  # noqa: PTH123
        assert_holds(
            [json.loads(line) for line in lines], [json.loads(r) for r in released["rows"].splitlines()]
        )
    assert_holds(outcome.findings.model_dump(mode="json"), printed["findings"])


def test_the_export_imports_whole_and_exports_again(released, tmp_path, monkeypatch):
    monkeypatch.setenv("SLOW_THINKER_HOME", str(tmp_path / "elsewhere"))
    assert slow_thinker("import", tmp_path / "export").returncode == 0

    assert len(run_folders(tmp_path / "export")) == len(statuses_in_a_copy(tmp_path / "elsewhere")) == 3
    for printed in released["runs"].values():
        run = load_run(open_store(), printed["id"])
        assert_is_whole(run, printed)
        assert_is_whole(read_export(export_folder(run, tmp_path / "again")), printed)
