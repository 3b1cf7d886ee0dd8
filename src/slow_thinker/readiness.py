"""Getting ready to call models: the preflight checks, then loading the embedded ones."""

from collections.abc import Sequence

from slow_thinker import preflight
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.run import RunRequest
from slow_thinker.runtime.workspace import Workspace


def ready_models(workspace: Workspace, llms: Sequence[LlmConfig], *, budgeted: bool) -> None:
    preflight.check_models(workspace.gateway, llms, budgeted=budgeted)
    workspace.gateway.warm_up(llms)


def ready_run(workspace: Workspace, request: RunRequest, *, budgeted: bool) -> None:
    preflight.check_request(workspace.gateway, request, budgeted=budgeted)
    workspace.gateway.warm_up(request.config.all_models)
