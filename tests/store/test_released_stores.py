"""A store of each released schema, holding a real run on the embedded model, opens whole."""

import sqlite3
from contextlib import closing

import pytest

from slow_thinker.reports.publishing import publish_run
from slow_thinker.store.database import SCHEMA_REVISION, open_store
from slow_thinker.store.records import find_run, load_run
from tests.support.commands import ROOT

DUMPS = sorted((ROOT / "tests" / "data").glob("store-*.sql"))


def test_the_current_schema_has_its_dump():
    assert DUMPS[-1].stem == f"store-{SCHEMA_REVISION}"


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_it_opens_whole_with_its_identities(dump, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as db:
        db.executescript(dump.read_text("utf-8"))
    store = open_store()
    run = load_run(store, find_run(store, "last"))

    assert (run.status, len(run.proposals), len(run.votes), len(run.calls)) == ("completed", 6, 3, 9)
    assert (run.prompt.id, run.config.id) == (run.prompt_id, run.config_id)
    assert all(call.reply and run.prompt.task in call.prompt[0].content for call in run.calls)
    assert run.plan.steps[0].title in publish_run(store, run.id).read_text("utf-8")
