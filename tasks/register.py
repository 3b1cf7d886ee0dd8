"""Registration: check all that can be checked for free, then store the prompt, the configuration and the run."""

from collections.abc import Sequence
from typing import Any

from prefect.runtime import flow_run

from slow_thinker import preflight
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.run import RunRequest
from slow_thinker.protocol import labels
from slow_thinker.runtime.orchestration.flow_runs import flow_run_url
from slow_thinker.runtime.session import Session
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.runs import begin_run
from slow_thinker.store.studies import study_budget
from slow_thinker.runtime.stages import STORE_WRITE, stage


def ready_models(workspace: Workspace, llms: Sequence[LlmConfig], *, budgeted: bool) -> None:
    """Check the models, and load embedded ones."""
    preflight.check_models(workspace.gateway, llms, budgeted=budgeted)
    workspace.gateway.warm_up(llms)


def check_request(workspace: Workspace, request: RunRequest, *, budgeted: bool) -> None:
    preflight.check_request(workspace.gateway, request, budgeted=budgeted)
    workspace.gateway.warm_up(request.config.all_models)


def _name(parameters: dict[str, Any]) -> str:
    return f"register{labels.cell_suffix(parameters['request'].cell)}"


@stage(STORE_WRITE, _name)
def register(workspace: Workspace, request: RunRequest) -> Session:
    budgeted = request.cell is not None and study_budget(workspace.store, request.cell.study_id) is not None
    check_request(workspace, request, budgeted=budgeted)
    stored = begin_run(workspace.leases, request, flow_run.id, flow_run_url())
    workspace.has_begun_a_run = True
    workspace.listener.run_started(stored)
    # A resumed study may have given its models other limits.
    return Session(workspace, stored.model_copy(update={"config": request.config}))
