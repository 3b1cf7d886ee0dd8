"""Each Workspace stands for a worker: they have nothing in common but a real Prefect server."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from slow_thinker.llm.limits import limit_key
from slow_thinker.models.errors import Interrupted, SlowThinkerError
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.runtime.orchestration import shared_limits
from slow_thinker.runtime.orchestration.shared_limits import limit_name
from slow_thinker.runtime.workspace import Workspace
from tests.support.commands import wait_until
from tests.support.standin import Answer
from tests.support.standin_calls import question


@pytest.fixture
def workers(prefect):
    with Workspace() as first, Workspace() as second:
        yield first, second


def ask(workspace, llm):
    with workspace.turn(llm):
        return workspace.gateway.send(workspace.gateway.prepare(llm, question()))


def ask_all(workspaces, llm):
    with ThreadPoolExecutor(len(workspaces)) as pool:
        asked = [pool.submit(copy_context().run, ask, each, llm) for each in workspaces]
        return [each.result().outcome for each in asked]


def limits_of(prefect, llm):
    start = limit_name(limit_key(llm), "")
    limits = prefect.read_global_concurrency_limits(limit=200)
    return {each.name.removeprefix(start): each for each in limits if each.name.startswith(start)}


def test_concurrency_holds_across_workers(workers, provider, prefect):
    provider.delay = 0.5
    llm = LlmConfig(**provider.llm(max_concurrency=2))
    assert ask_all(workers * 4, llm) == ["ok"] * 8
    assert provider.most_in_flight == 2
    wait_until(lambda: limits_of(prefect, llm)["calls"].active_slots == 0, 30)


def test_rate_holds_across_workers(workers, provider):
    llm = LlmConfig(**provider.llm(requests_per_minute=120))
    began = time.monotonic()
    assert ask_all(workers * 3, llm) == ["ok"] * 6
    assert provider.requests[-1].at - began >= 5 * 0.5


def test_a_429_holds_back_the_other_worker(workers, provider):
    refusal = Answer(status=429, headers={"Retry-After": "2"})
    provider.script = lambda seen: refusal if len(provider.requests) == 1 else None
    llm = LlmConfig(**provider.llm(max_concurrency=5))
    assert [ask(worker, llm).outcome for worker in workers] == ["failed", "ok"]
    assert provider.requests[1].at - provider.requests[0].at >= 2


def test_cancel_ends_the_wait_for_a_slot(workers, provider):
    holder, waiter = workers
    llm = LlmConfig(**provider.llm(max_concurrency=1))
    with holder.turn(llm):
        threading.Timer(0.5, waiter.gateway.cancel).start()
        with pytest.raises(Interrupted):
            ask(waiter, llm)
    assert not provider.requests


def test_a_deleted_limit_is_made_again(workers, provider, prefect):
    llm = LlmConfig(**provider.llm(max_concurrency=1))
    ask(workers[0], llm)
    prefect.delete_global_concurrency_limit_by_name(limits_of(prefect, llm)["calls"].name)
    assert ask(workers[0], llm).outcome == "ok"
    assert limits_of(prefect, llm)["calls"].limit == 1


def test_a_model_without_limits_costs_the_server_nothing(workers, provider, prefect):
    llm = LlmConfig(**provider.llm())
    assert ask(workers[0], llm).outcome == "ok"
    assert not limits_of(prefect, llm)


def test_a_runs_own_server_is_not_asked(workers, provider, prefect, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    llm = LlmConfig(**provider.llm(max_concurrency=1))
    assert ask(workers[0], llm).outcome == "ok"
    assert not limits_of(prefect, llm)


def test_no_call_goes_out_while_the_limits_cannot_be_checked(workers, provider, monkeypatch):
    monkeypatch.setattr(shared_limits, "_OUTAGE_S", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        gone = {PREFECT_API_URL: f"http://127.0.0.1:{deaf.getsockname()[1]}/api"}
        with temporary_settings(gone), pytest.raises(SlowThinkerError, match="has not answered"):
            ask(workers[0], LlmConfig(**provider.llm(max_concurrency=1)))
    assert not provider.requests
