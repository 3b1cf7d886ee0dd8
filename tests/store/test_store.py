"""The store, on SQLite and on PostgreSQL."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from freezegun import freeze_time
from sqlalchemy import func, select

from slow_thinker.models.base import now
from slow_thinker.models.call import Call, Message
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.errors import BudgetReached, InputError, Interrupted, StoreError
from slow_thinker.models.run import RunRequest, StudyCell
from slow_thinker.models.tables import PassageRow, Table
from slow_thinker.store.budget import Budget
from slow_thinker.store.calls import Ledger
from slow_thinker.store.database import SCHEMA_REVISION, open_store
from slow_thinker.store.deletion import delete_runs
from slow_thinker.store.deletion_scope import plan_deletion
from slow_thinker.store.leases import AlreadyRunning, Leases
from slow_thinker.store.migrations.upgrade import alembic_config
from slow_thinker.store.records import find_run, list_runs, load_run
from slow_thinker.store.runs import begin_run, end_run, import_run
from tests.support import records


@pytest.fixture(autouse=True, params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("SLOW_THINKER_DATABASE_URL", request.getfixturevalue("postgres_url"))


def request_for(**fields):
    return RunRequest(prompt=Prompt(task="Move'); DROP TABLE runs; --"), config=Config(), **fields)


def started(store, request=None, budget=None):
    leases, request = Leases(store), request or request_for()
    begin_run(leases, request, None, None)
    return Ledger(store, leases, request.id, request.cell and request.cell.study_id, budget or Budget())


def call(**fields):
    return Call(
        **{"stage": "propose", "slot": 1, "round": 0, "attempt": 1, "model": "m", "provider": "p"} | fields
    )


def test_the_migrations_make_the_tables_that_the_models_declare(store):
    assert ScriptDirectory.from_config(alembic_config()).get_current_head() == SCHEMA_REVISION
    with store.connected() as db:
        context = MigrationContext.configure(db, opts={"compare_type": not store.is_sqlite})
        assert compare_metadata(context, Table.metadata) == []


def test_a_whole_record_reads_back_as_it_was_stored(store):
    run = records.with_analysis(records.with_scores(records.make_run(failing=[(0, 2)])))
    assert import_run(store, run) and not import_run(store, run)

    stored = load_run(store, run.id)
    as_written = load_run(store, run.id, texts=False)  # With no `previous_id`, which is worked out.
    for field in ("prompt", "config", "rounds", "proposals", "votes", "plan", "analyses", "created_at"):
        assert getattr(as_written, field) == getattr(run, field)
    assert {each.id: each for each in stored.calls} == {each.id: each for each in run.calls}
    assert sorted(map(repr, stored.scores)) == sorted(map(repr, run.scores))
    [summary] = list_runs(store)
    assert summary.usage.model_dump() == pytest.approx(run.usage.model_dump())


def test_a_passage_that_prompts_repeat_is_stored_once(store):
    ledger, passage = started(store), "A long plan. " * 50
    prompts = [[Message(role="user", content=f"Plan {n}\n\n{passage}\n\n\nEnd")] for n in range(5)]
    for slot, prompt in enumerate(prompts):
        ledger.begin(call(slot=slot, prompt=prompt))

    assert [each.prompt for each in load_run(store, ledger.run_id).calls] == prompts
    with store.reading() as db:
        assert db.scalar(select(func.count()).select_from(PassageRow)) == 1


def test_runs_are_found_by_prefix_or_as_the_last_and_listed_newest_first(store):
    for day, run_id in enumerate(["ab12", "ab34", "cd56"], 1):
        with freeze_time(f"2027-01-0{day}"):
            started(store, request_for(id=run_id))

    assert [(run.id, run.created_at.day) for run in list_runs(store)] == [
        ("cd56", 3),
        ("ab34", 2),
        ("ab12", 1),
    ]
    assert (find_run(store, "last"), find_run(store, "AB3")) == ("cd56", "ab34")
    for name, words in [("ab", "More than one"), ("%", "No stored"), ("", "No stored")]:
        with pytest.raises(InputError, match=words):
            find_run(store, name)


def test_a_run_whose_process_falls_silent_is_interrupted_and_can_be_taken_over(store):
    request = request_for()
    first = started(store, request)
    first.begin(call())
    assert load_run(store, request.id).status == "running"
    with pytest.raises(InputError, match="still running"):
        delete_runs(store, [request.id])

    with freeze_time(now() + timedelta(seconds=61)):
        silent = load_run(store, request.id)
        assert (silent.status, silent.calls[0].outcome) == ("interrupted", "interrupted")
        started(store, request)
        with pytest.raises(Interrupted):
            first.begin(call())
        end_run(first.leases, request.id, "failed", 1)
        assert load_run(store, request.id).status == "running"


def test_of_many_who_resume_at_once_one_proceeds(store):
    request = request_for()
    end_run(started(store, request).leases, request.id, "interrupted", 1)

    def try_to_resume(_):
        try:
            return bool(started(store, request))
        except AlreadyRunning:
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(try_to_resume, range(8))) == 1


def spend_a_study_budget(arm, environment):
    os.environ.update(environment)
    cell = StudyCell(study_id="study", case="case", arm=arm, repeat=1)
    ledger = started(open_store(), request_for(cell=cell), Budget(study_usd=30))
    while True:
        try:
            if ledger.begin(sent := call(reserved_usd=1)):
                ledger.end(sent.model_copy(update={"outcome": "ok", "cost_usd": 0.5}))
        except BudgetReached:
            return


def test_processes_that_create_the_store_and_write_at_once_keep_one_budget():
    with ProcessPoolExecutor(3, mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(spend_a_study_budget, "abc", [dict(os.environ)] * 3))

    runs = list_runs(open_store(), study_id="study")
    assert (len(runs), sum(run.usage.known_cost_usd for run in runs)) == (3, 29.5)


def test_a_database_from_a_newer_version_is_refused_and_untouched(store):
    with store.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer"):
        open_store()


def test_a_deletion_is_planned_by_prefix_with_the_times_of_the_runs_assessments(store):
    import_run(store, run := records.make_run())
    Ledger(store, Leases(store), run.id, None, Budget()).copy([judged := call(job_id="job")], None)
    deletion = plan_deletion(store, [run.id[:8]])
    assert (deletion.run_ids, deletion.judged_at) == ([run.id], [judged.started_at])
