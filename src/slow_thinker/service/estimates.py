"""A dry run: the checks that a run makes, and the calls and cost that it would take. No model is called."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext

from slow_thinker.llm.gateway import Gateway
from slow_thinker.llm.pricing import price_of
from slow_thinker.llm.reservation import reservation_for
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.run import RunRequest
from slow_thinker.models.study import StudyRequest
from slow_thinker.preflight import check_design, check_request
from slow_thinker.protocol.estimate import Estimate, estimate
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.runtime.orchestration.server import prefect_server
from slow_thinker.store.budget import over_budget


def estimate_run(request: RunRequest, notice: Callable[[str], None] = lambda _: None) -> Estimate:
    with _unconnected_gateway(request.config.all_models, notice) as gateway:
        check_request(gateway, request, budgeted=False)
        return _estimate(gateway, request, request.config.budget_usd)


def estimate_arms(
    request: StudyRequest, notice: Callable[[str], None] = lambda _: None
) -> dict[str, Estimate]:
    """Each arm in full, as if it shared no draft."""
    design, arms = request.design, {}
    llms = [llm for config in design.configs.values() for llm in config.all_models]
    with _unconnected_gateway([*llms, *(each.llm_config for each in design.pairwise)], notice) as gateway:
        check_design(gateway, design, budgeted=request.budget_usd is not None)
        for arm in design.arms:
            arms[arm] = Estimate()
            for case in design.cases:
                if repeats := len(design.repeats_of(case, arm)):
                    run = RunRequest(prompt=case.prompt, config=design.configs[case.config_ids[arm]])
                    once = _estimate(gateway, run, request.budget_usd, run.config.budget_usd)
                    arms[arm] = sum([once] * repeats, arms[arm])
    return arms


@contextmanager
def _unconnected_gateway(llms: Iterable[LlmConfig], notice: Callable[[str], None]) -> Iterator[Gateway]:
    """With a Prefect server only if one is named, or holds a key."""
    has_blocks = any(llm.api_key_block for llm in llms)
    with prefect_server(notice) if has_blocks or os.environ.get("PREFECT_API_URL") else nullcontext():
        yield Gateway()


def _estimate(gateway: Gateway, run: RunRequest, *budgets_usd: float | None) -> Estimate:
    prompter = Prompter(run.prompt, run.config)
    if budgets := [each for each in budgets_usd if each is not None]:
        for slot, llm in enumerate(run.config.panel[: run.config.num_proposers], 1):
            first_call = reservation_for(gateway.prepare(llm, prompter.draft(slot)))
            if first_call and first_call.least_usd > min(budgets):
                raise over_budget(min(budgets), llm.model, first_call.least_usd)
    return estimate(run.config, len(prompter.task_message.content), price_of)
