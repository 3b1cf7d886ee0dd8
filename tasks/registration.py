"""Registration: check all that can be checked for free, then store the prompt, the configuration and the run."""

from collections.abc import Iterable
from typing import Any

import httpx
from prefect.blocks.system import Secret
from prefect.runtime import flow_run

from slow_thinker.evaluation.scoring import check_evaluator
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.run import RunRequest
from slow_thinker.orchestration.flow_runs import flow_run_url
from slow_thinker.protocol import labels
from slow_thinker.store.runs import begin_run
from slow_thinker.store.studies import study_budget
from slow_thinker.tasks.policies import STORE_WRITE, stage
from slow_thinker.tasks.session import Session
from slow_thinker.tasks.workspace import Workspace


def ready_models(workspace: Workspace, llms: Iterable[LlmConfig], *, budgeted: bool) -> None:
    """Find missing keys, unknown providers and missing prices, and load embedded models."""
    gateway, distinct = workspace.gateway, list(dict.fromkeys(llms))
    for llm in distinct:
        if llm.api_key_block and llm.api_key_block not in gateway.keys:
            gateway.keys[llm.api_key_block] = _secret(llm.api_key_block)
        gateway.check(llm, budgeted=budgeted)
    for llm in distinct:
        gateway.warm_up(llm)


def _secret(name: str) -> str:
    try:
        return str(Secret.load(name, _sync=True).get())  # type: ignore[call-arg, union-attr]
    except (ValueError, httpx.HTTPError):
        raise InputError(
            f"The Prefect server has no Secret block named {name!r}. Create it under Blocks in the Prefect UI,"
            " or use api_key_env."
        ) from None


def check_request(workspace: Workspace, request: RunRequest, *, budgeted: bool) -> None:
    config = request.config
    for evaluator in config.evaluators:
        check_evaluator(evaluator, request.prompt)
    ready_models(workspace, config.all_models, budgeted=budgeted or config.budget_usd is not None)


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
