"""Registration: check all that can be checked for free, then store the prompt, the configuration and the run."""

from typing import Any

from prefect.runtime import flow_run

from slow_thinker.models.run import RunRequest
from slow_thinker.protocol import labels
from slow_thinker.readiness import ready_run
from slow_thinker.runtime.orchestration.flow_runs import flow_run_url
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.stages import RetryPolicy, stage
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.database import StoreBusy
from slow_thinker.store.runs import begin_run
from slow_thinker.store.studies import study_budget

RETRY = RetryPolicy(on=StoreBusy, delays_s=[1.0])


def _name(parameters: dict[str, Any]) -> str:
    return f"register{labels.cell_suffix(parameters['request'].cell)}"


@stage(RETRY, _name)
def register(workspace: Workspace, request: RunRequest) -> Session:
    budgeted = request.cell is not None and study_budget(workspace.store, request.cell.study_id) is not None
    ready_run(workspace, request, budgeted=budgeted)
    stored = begin_run(workspace.leases, request, flow_run.id, flow_run_url())
    workspace.has_begun_a_run = True
    workspace.listener.run_started(stored)
    # A resumed study may have given its models other limits.
    return Session(workspace, stored.model_copy(update={"config": request.config}))
