"""An overloaded provider is waited out, and costs nothing."""

import shutil
import time
from datetime import timedelta

import pytest

from slow_thinker.models.base import now
from slow_thinker.models.call import Call
from slow_thinker.protocol import attempts
from slow_thinker.store.database import open_store
from slow_thinker.store.records import find_run, load_run
from tests.support.commands import slow_thinker, write_json
from tests.support.recorded import Recording
from tests.support.standin import Answer


def test_a_real_run_outlasts_30_s_of_overload_and_the_store_file_alone_holds_it(
    tmp_path, prefect, provider, home, monkeypatch
):
    recording = Recording("incident")

    def script(seen):
        is_overloaded = time.monotonic() - provider.requests[0].at < 30
        return (
            Answer(status={"m1": 529, "m2": 503, "m3": 429}[seen.model]) if is_overloaded else recording(seen)
        )

    provider.script = script
    base = write_json(tmp_path / "base.json", recording.base(provider, budget_usd=3))
    done = slow_thinker(write_json(tmp_path / "case.json", recording.case), "--base", base)
    assert done.returncode == 0, done.stderr

    (backup := tmp_path / "backup").mkdir()
    shutil.copy(home / "store.db", backup)
    monkeypatch.setenv("SLOW_THINKER_HOME", str(backup))
    run = load_run(store := open_store(), find_run(store, "last"))
    refused = [call for call in run.calls if call.outcome != "ok"]
    assert (len(run.proposals), run.plan.valid_votes, run.usage.unpriced_calls) == (9, 3, 0)
    assert {(call.failure, call.cost_usd) for call in refused} == {("overload", 0)}
    assert 0.4 < run.usage.known_cost_usd < 0.7


@pytest.mark.parametrize(("asked_wait_s", "attempts_made"), [(0, 9), (20, 7), (60, 4)])
def test_it_is_given_up_after_about_two_minutes(asked_wait_s, attempts_made):
    history, began = [], now()
    at = began
    while attempts.may_ask(history, 0):
        place = {"stage": "vote", "slot": 1, "round": 0, "attempt": len(history) + 1, "started_at": at}
        history.append(Call(**place, model="m", provider="p", outcome="failed", failure="overload"))
        at += timedelta(seconds=max(attempts.overload_wait_s(history) or 0, asked_wait_s))
    assert len(history) == attempts_made
    assert 120 <= (history[-1].started_at - began).total_seconds() <= 180
