"""What every stage gets, a made-up one too: its calls are stored, timed, drawn and resumed."""

import asyncio
from contextlib import suppress
from pathlib import Path

import pytest
from prefect import flow, unmapped
from pydantic import ValidationError

from slow_thinker.flows import collaborate as protocol
from slow_thinker.models.call import Call
from slow_thinker.models.errors import Interrupted, Outage, TransientFailure
from slow_thinker.models.exchange import Question
from slow_thinker.models.run import StudyCell
from slow_thinker.protocol.faults import outages_of
from slow_thinker.reports.run.timeline import timeline
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.requests import new_request
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.runtime.task_runs import answers
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.faults import runs_with_faults
from slow_thinker.store.records import load_run
from slow_thinker.studies.statistics.run_figures import critical_path_s
from tests.support.panels import Panel
from tests.support.standin import Answer


@pytest.fixture
def request_for(provider):
    panel = [provider.llm(f"m{slot}") for slot in (1, 2, 3)]
    return lambda **settings: new_request({"task": "Plan a move."}, {"llm_configs": panel, **settings})


@pytest.fixture
def run(prefect, store):
    """Runs a request, or resumes it if it is stored."""

    def run_once(request, listener=None):
        @flow
        def collaborate():
            with Workspace(listener) as workspace:
                workspace.listener.cancel = workspace.gateway.cancel
                protocol.run_standalone(workspace, request)

        with suppress(Interrupted, Outage):
            collaborate()
        return load_run(store, request.id)

    return run_once


@stage(RetryPolicy(on=TransientFailure, delays_s=[0.1]), "toast {part}")
def toast(part, run):
    message = {"role": "user", "content": f"Give toast {part}."}
    question = Question(messages=[message], schema_name="toast", json_schema={"type": "object"})
    return run.asker.ask(
        CallSpec("toast", 0, 1, run.config.llm_for(1), question, lambda reply, _: reply, part)
    )


@pytest.fixture
def toasts(monkeypatch):
    """Adds a stage after selection, in which slot 1 is asked two questions. Holds its latest answers."""
    given = []

    def after_selection(run):
        given[:] = answers(run.task_runs.add(toast.map([0, 1], unmapped(run))))

    monkeypatch.setattr(protocol, "score_if_configured", after_selection)
    return given


def toasting(refused=None):
    panel = Panel()

    def script(seen):
        if seen.schema_name != "toast":
            return panel(seen)
        number = int("toast 1" in seen.text)
        return Answer(status=401) if number == refused else Answer(f"Cheers {number}!", delay=0.05)

    return script


def test_a_new_stage_is_paid_for_drawn_and_timed(run, request_for, provider, toasts):
    provider.script = toasting()
    record = run(request_for(refinement_rounds=0))

    own = [call for call in record.calls if call.stage == "toast"]
    without = record.model_copy(update={"calls": [call for call in record.calls if call not in own]})
    assert (record.status, toasts, record.usage.calls) == ("completed", ["Cheers 0!", "Cheers 1!"], 8)
    assert record.usage.known_cost_usd == pytest.approx(
        (provider.input_tokens + 5 * provider.output_tokens) / 1e6
    )
    assert list(timeline(record.calls).lanes) == ["P1", "P2", "P3", "V1", "V2", "V3", "toast #1"]
    assert critical_path_s(record) - critical_path_s(without) == pytest.approx(max(c.duration_s for c in own))
    assert "toast r0 #1" in Path(record.report).read_text()


@pytest.mark.parametrize("in_study", [False, True])
def test_a_resume_asks_only_what_a_new_stage_left_unanswered(
    run, request_for, provider, toasts, store, in_study
):
    cell = StudyCell(study_id="s", case="c", arm="a", repeat=1) if in_study else None
    request = request_for(refinement_rounds=0).model_copy(update={"cell": cell})
    provider.script = toasting(refused=1)
    stopped = run(request)
    assert (stopped.status, toasts) == ("interrupted" if in_study else "completed", ["Cheers 0!"])
    assert [fault.source for fault in outages_of(stopped)] == ["openai/m1"]
    with store.reading() as db:
        assert [each.id for each, _ in runs_with_faults(db, "s")] == [request.id] * in_study

    provider.script = toasting()
    resumed = run(request)
    assert (resumed.status, outages_of(resumed), len(provider.requests)) == ("completed", [], 9)
    assert (toasts, resumed.votes) == (["Cheers 0!", "Cheers 1!"], stopped.votes)


def test_a_stage_in_an_imported_record_is_only_ever_a_plain_name():
    with pytest.raises(ValidationError, match="stage"):
        Call(stage="\x1b[2J<b>", slot=1, round=0, attempt=1, model="m", provider="p")


def test_the_listener_hears_of_the_plan_before_the_report_is_written(run, request_for, provider):
    heard = []

    class Hearing(Listener):
        def run_completed(self, record):
            heard.append(record)

    provider.script = Panel()
    record = run(request_for(refinement_rounds=0), Hearing())
    assert [(each.status, each.plan, each.report) for each in heard] == [("completed", record.plan, None)]
    assert record.report


@pytest.mark.parametrize("straggler_answered", [False, True])
def test_a_resumed_run_leaves_its_straggler_behind_as_before(run, request_for, provider, straggler_answered):
    """It is stopped in round 1, with the straggler's first draft either stored or still in flight."""
    panel, ended = Panel(votes=dict.fromkeys(Panel.TREES, "cedar")), []

    class Stopping(Listener):
        def call_ended(self, call, answer):
            ended.append(call)
            if len(ended) == 4 + straggler_answered:
                self.cancel()

    async def script(seen):
        while seen.model == "m3" and not (straggler_answered and len(ended) >= 4):
            await asyncio.sleep(0.02)
        return Answer(panel(seen))

    provider.script, request = script, request_for(straggler_grace=0)
    stopped = run(request, Stopping())
    assert (stopped.status, stopped.rounds[0].late_slots) == ("interrupted", [3])
    assert len(stopped.proposals) == 4 + straggler_answered

    provider.script, before = panel, len(provider.requests)
    resumed = run(request)
    asked = [seen.model for seen in provider.requests[before:] if seen.schema_name == "proposal"]
    assert (resumed.status, asked) == ("completed", [] if straggler_answered else ["m3"])
    assert [(p.round, p.slot) for p in resumed.proposals] == [(0, 1), (0, 2), (0, 3), (1, 1), (1, 2)]
    assert all(each in resumed.proposals for each in stopped.proposals)
    assert resumed.rounds[0] == stopped.rounds[0]
    assert resumed.rounds[1].proposal_ids == [resumed.proposals[index].id for index in (3, 4, 2)]
    assert resumed.plan.proposal_id == resumed.proposals[2].id
