"""Runs in threads of this process: their events, cancelling and logging."""

import logging
from collections import Counter

import pytest
from prefect.logging.configuration import setup_logging

from slow_thinker.models.errors import InputError
from slow_thinker.runtime.orchestration.caller import current_caller
from slow_thinker.runtime.requests import new_request, resume_request
from slow_thinker.service.background import start_run
from tests.support.commands import wait_until
from tests.support.standin import Answer


@pytest.fixture
def start(prefect, provider):
    def begin(task="Plan a move.", **llm):
        base = {"llm_configs": [provider.llm("m1", **llm), provider.llm("m2")], "refinement_rounds": 0}
        return start_run(new_request({"task": task}, base), current_caller())

    return begin


def test_events_tell_the_whole_run_to_early_and_late_readers(start, capfd):
    handle = start()
    events = list(handle.events())
    run = handle.result()

    kinds = [event.kind for event in events if event.kind != "notice"]
    assert kinds[0] == "run_started" and kinds[-2:] == ["plan_selected", "run_ended"]
    assert Counter(kinds[1:-2]) == {"call_started": len(run.calls), "call_ended": len(run.calls)}
    answers = [event.answer for event in events if event.kind == "call_ended"]
    assert {each.call_id for each in answers} == {each.call_id for each in [*run.proposals, *run.votes]}
    assert (run.id, events[-1].run) == (handle.id, run)
    handle.cancel()
    assert list(handle.events()) == events and handle.result() == run
    assert capfd.readouterr() == ("", "")


def test_cancelling_one_run_leaves_the_other_going(start, provider):
    provider.script = lambda seen: Answer(delay=600)
    first, second = start("Plan the first."), start("Plan the second.")
    wait_until(lambda: provider.in_flight == 4)

    first.cancel()
    assert first.result().status == "interrupted"
    wait_until(lambda: provider.in_flight == 2)
    with pytest.raises(TimeoutError):
        second.result(0.1)

    provider.script = None
    assert start_run(resume_request(first.result()), current_caller()).result().status == "completed"
    assert (second.done(), provider.in_flight) == (False, 2)
    second.cancel()
    assert second.result().status == "interrupted"


def test_a_missing_key_ends_the_events_and_is_raised(start, provider):
    handle = start(api_key_env="NO_SUCH_KEY")
    with pytest.raises(InputError, match="NO_SUCH_KEY") as raised:
        handle.result()
    *_, last = handle.events()
    assert (last.kind, last.run, last.error, provider.requests) == ("run_ended", None, str(raised.value), [])


def test_litellm_logs_nothing_of_our_calls_even_after_prefect_sets_up_logging(start, provider, monkeypatch):
    from slow_thinker.llm import library  # noqa: F401

    setup_logging(incremental=False)
    key, lines = "a-secret-of-ours-123", []
    monkeypatch.setenv("MY_KEY", key)
    provider.script = lambda seen: Answer(status=401, error=f"Bad key {key}") if seen.model == "m1" else None
    logger, handler = logging.getLogger("LiteLLM"), logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    monkeypatch.setattr(logger, "handlers", [handler])
    level = logger.level
    logger.setLevel(logging.DEBUG)
    try:
        assert start(api_key_env="MY_KEY").result().status == "completed"
        logger.debug("Somebody else's call.")
    finally:
        logger.setLevel(level)
    assert lines[-1] == "Somebody else's call."
    assert not [line for line in lines if key in line or "Plan a move" in line]
