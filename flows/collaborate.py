"""The protocol: draft, refine, vote."""

from typing import Any

from prefect import allow_failure, flow, unmapped

from slow_thinker.env_file import read_dotenv
from slow_thinker.flows.analyze import analyze_if_configured
from slow_thinker.flows.evaluate import score_if_configured
from slow_thinker.inputs.documents import load_document
from slow_thinker.models.run import RunRequest
from slow_thinker.runtime.orchestration.flow_runs import id_for_flow_run, label_flow_run
from slow_thinker.runtime.poll import Poll
from slow_thinker.runtime.requests import deployed_request
from slow_thinker.runtime.rounds import OpenRound, RoundResult
from slow_thinker.runtime.stages import opaque
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run
from slow_thinker.tasks.close_round import close_round
from slow_thinker.tasks.complete import complete
from slow_thinker.tasks.propose import propose
from slow_thinker.tasks.register import register
from slow_thinker.tasks.report import try_report
from slow_thinker.tasks.rewrite import rewrite
from slow_thinker.tasks.select import select
from slow_thinker.tasks.vote import vote


def run_protocol(workspace: Workspace, request: RunRequest, *, standalone: bool) -> None:
    """One run, as tasks of the current flow run. What is stored already is not asked for again."""
    run = register(workspace, opaque(request))
    if run.stored.status == "completed":
        return
    try:
        with run:
            # Round 0 drafts. Each later round refines the proposals of the one before.
            rounds: list[RoundResult] = []
            previous: list[Any] = []  # Every `wait_for` has ended already, and only draws a link in the UI.
            while not (rounds and rounds[-1].is_last):
                current = OpenRound(run, rounds)
                while writers := current.next_writers():
                    current.collect(propose.map(writers, unmapped(run), unmapped(current), wait_for=previous))
                rounds.append(close_round(run, current, wait_for=[allow_failure(current.ended_calls)]))
                previous = rounds[-1:]

            poll = Poll(run, rounds)
            while voters := poll.next_voters():
                poll.collect(vote.map(voters, unmapped(run), unmapped(poll), wait_for=previous))
            plan = select(run, poll, wait_for=[allow_failure(poll.calls)])
            if run.config.final_rewrite:
                plan = rewrite(run, poll, plan)

            score_if_configured(run)
            complete(run)
        workspace.listener.run_completed(load_run(workspace.store, run.id, texts=standalone))
        analyze_if_configured(run, plan, standalone=standalone)
    finally:
        try_report(run, standalone=standalone)


def run_standalone(workspace: Workspace, request: RunRequest) -> None:
    """A run that has the flow run to itself."""
    label_flow_run(
        request.prompt.name, case=request.prompt.id[:8], config=request.config.id[:8], run=request.id[:8]
    )
    run_protocol(workspace, request, standalone=True)


@flow(retries=0, persist_result=False)
def collaborate(
    case: str | dict[str, Any] | None = None,
    base: str | dict[str, Any] | None = None,
    overrides: str | dict[str, Any] | None = None,
    task: str = "",
) -> str:
    """Pick this to get one plan: several models draft it, refine it after reading each other's, and vote.

    Args:
        case: In place of a task: a case file's path on the worker, or the case itself as JSON.
        base: A configuration file's path on the worker, or the settings. Default: the served base. Never a key.
        overrides: Settings that win over the base and the case: {"refinement_rounds": 2}.
        task: What to plan, in plain words.
    """
    read_dotenv()
    settings = load_document(overrides, "overrides").data if overrides else {}
    request = deployed_request(id_for_flow_run(), task, case, base, settings)
    with Workspace() as workspace:
        for note in request.notes:
            workspace.listener.notice(note)
        run_standalone(workspace, request)
    return request.id
