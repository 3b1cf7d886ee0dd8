"""All that can be checked before anything is spent. A run and its dry run share these checks."""

from collections.abc import Iterable

from slow_thinker.assessment.evaluators.scoring import check_evaluator
from slow_thinker.llm.context_window import check_fits
from slow_thinker.llm.gateway import Gateway
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.run import RunRequest
from slow_thinker.models.study import StudyDesign
from slow_thinker.protocol.estimate import least_plan_tokens
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.secrecy import refuse_pasted_keys
from slow_thinker.served import monthly_budget_usd


def check_models(gateway: Gateway, llms: Iterable[LlmConfig], *, budgeted: bool) -> None:
    """Find missing keys, unknown providers and missing prices."""
    for llm in dict.fromkeys(llms):
        if llm.api_key_block and llm.api_key_block not in gateway.blocks:
            gateway.blocks[llm.api_key_block] = _secret(llm.api_key_block)
        gateway.check(llm, budgeted=budgeted or monthly_budget_usd() is not None)


def check_request(gateway: Gateway, request: RunRequest, *, budgeted: bool) -> None:
    config = request.config
    for evaluator in config.evaluators:
        check_evaluator(evaluator, request.prompt)
    check_models(gateway, config.all_models, budgeted=budgeted or config.budget_usd is not None)
    _check_task(gateway, request)


def check_design(gateway: Gateway, design: StudyDesign, *, budgeted: bool) -> None:
    runs = [(case, arm) for case in design.cases for arm in design.arms if design.repeats_of(case, arm)]
    for key in dict.fromkeys(case.config_ids[arm] for case, arm in runs):
        config = design.configs[key]
        check_models(gateway, config.all_models, budgeted=budgeted or config.budget_usd is not None)
    judges = [each.llm_config for each in design.pairwise]
    check_models(gateway, judges, budgeted=budgeted or design.has_run_budgets)
    for case, arm in runs:
        try:
            _check_task(gateway, RunRequest(prompt=case.prompt, config=design.configs[case.config_ids[arm]]))
        except InputError as error:
            raise InputError(f"{case.name}, in the arm “{arm}”: {error}") from None
    check_pairwise(design, judges)


def check_pairwise(design: StudyDesign, judges: Iterable[LlmConfig]) -> None:
    """Each judge must be able to read the task and two plans."""
    for llm in dict.fromkeys(judges):
        for case in design.cases:
            config = design.configs[case.config_ids[design.baseline]]
            one_plan = least_plan_tokens(config.model_copy(update={"writers": 1, "final_rewrite": True}))
            try:
                task = Prompter(case.prompt, Config()).task_message.content
                check_fits(llm, task + (case.prompt.reference_text or ""), 2 * one_plan)
            except InputError as error:
                raise InputError(f"{case.name}: {error}") from None


def _check_task(gateway: Gateway, request: RunRequest) -> None:
    config = request.config
    refuse_pasted_keys(request.prompt.texts, gateway.keys_in_use)
    task = Prompter(request.prompt, config).task_message.content
    for llm in dict.fromkeys(config.all_models):
        check_fits(llm, task, least_plan_tokens(config), request.prompt.attachments)


def _secret(name: str) -> str:
    import httpx
    from prefect.blocks.system import Secret  # A dry run seldom needs Prefect.

    try:
        return str(Secret.load(name, _sync=True).get())  # type: ignore[call-arg, union-attr]
    except (ValueError, httpx.HTTPError):
        raise InputError(
            f"The Prefect server has no Secret block named {name!r}. Create it under Blocks in the Prefect UI,"
            " or use api_key_env."
        ) from None
