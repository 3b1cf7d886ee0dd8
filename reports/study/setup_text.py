"""How a study's arms are set up and what its scores measure, in words."""

import json

from slow_thinker.models.config import OPTIONS, Config
from slow_thinker.models.evaluators import ChecksEvaluator, Evaluator
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.study import EQUAL_COST, StudyDesign
from slow_thinker.reports.formatting import counted

_SAID_APART = {"llm_configs", "voter_configs", "num_proposers", "num_voters", "refinement_rounds", "prompts"}
_MODEL_SETTINGS = {"temperature", "reasoning_effort", "max_tokens", "persona"}
_LISTED = 6


def arm_setups(design: StudyDesign) -> dict[str, list[str]]:
    """Each arm's protocol, its models, and any other settings that aren't the defaults."""
    setups = {}
    for arm in design.arms:
        keys = dict.fromkeys(
            (case.config_ids[arm], case.config_ids[design.baseline]) for case in design.cases
        )
        matched = design.equal_cost_to if arm == EQUAL_COST else None
        first, *others = (_setup(design.configs[own], design.configs[base], matched) for own, base in keys)
        varies = any(each != first for each in others)
        setups[arm] = (
            [*first, "This is the first case's setup; some cases have their own."] if varies else first
        )
    return setups


def _setup(config: Config, baseline: Config, matched: str | None) -> list[str]:
    rounds = (
        counted(config.refinement_rounds, "refinement round") if config.refinement_rounds else "no refinement"
    )
    if matched:
        rounds = f"as many refinement rounds as the cost of “{matched}” buys"
    voters = counted(config.num_voters, "voter") if config.num_voters else "no vote"
    lines = [f"{counted(config.num_proposers, 'proposer')}, {rounds}, {voters}."]
    if config.voter_configs:
        lines.append(f"Proposers: {_models(config.llm_configs[: config.num_proposers])}.")
        lines.append(f"Voters: {_models(config.voter_configs[: config.num_voters])}.")
    else:
        lines.append(f"Models: {_models(config.panel)}.")
    others = config.model_dump(mode="json", exclude_defaults=True, exclude=_SAID_APART | OPTIONS)
    # A stored configuration holds the built-in prompts too, so only differences say anything.
    if changed := [name for name, text in config.prompts.items() if baseline.prompts.get(name, text) != text]:
        lines.append(f"Prompts unlike the baseline's: {', '.join(changed)}.")
    return [*lines, f"Also {_settings(others)}."] if others else lines


def _models(llms: list[LlmConfig]) -> str:
    settings = (each.model_dump(mode="json", include=_MODEL_SETTINGS, exclude_defaults=True) for each in llms)
    named = zip(llms, settings, strict=True)
    return ", ".join(
        dict.fromkeys(f"{llm.model} ({_settings(own)})" if own else llm.model for llm, own in named)
    )


def _settings(values: dict[str, object]) -> str:
    return ", ".join(f"{k}: {v if isinstance(v, str) else json.dumps(v)}" for k, v in values.items())


def score_meanings(design: StudyDesign, names: list[str], rescored: list[str]) -> dict[str, str]:
    """The design no longer describes the evaluators in `rescored`."""
    found: dict[str, dict[str, None]] = {name: {} for name in names}
    for config in design.configs.values():
        for evaluator in config.evaluators:
            if evaluator.name in found and evaluator.name not in rescored:
                found[evaluator.name][_meaning(evaluator)] = None
    later = "The score from an evaluator that was added or replaced after the study ran."
    return {
        name: next(iter(meanings), later) + " Some cases have other settings." * (len(meanings) > 1)
        for name, meanings in found.items()
    }


def _meaning(evaluator: Evaluator) -> str:
    match evaluator.type:
        case "checks":
            return f"The share of these checks that a plan passes: {_checks(evaluator)}."
        case "judge":
            criteria = _listed(list(evaluator.rubric))
            return f"A blind rating by the model {evaluator.llm_config.model}, for {criteria}."
        case "python":
            return f"What the function {evaluator.function.rpartition('/')[2]} returns for a plan."
        case "command":
            return f"What the program {evaluator.command[0].rpartition('/')[2]} reports for a plan."
        case _:
            return "How well a plan solves its puzzle, by the puzzle's own rules."


def _checks(checks: ChecksEvaluator) -> str:
    return _listed(
        [
            *(f"mentions “{each}”" for each in checks.must_cover),
            *(f"avoids “{each}”" for each in checks.must_not_contain),
            *(f"“{first}” before “{second}”" for first, second in checks.order),
            *([f"at least {counted(checks.min_steps, 'step')}"] if checks.min_steps else []),
            *([f"at most {counted(checks.max_steps, 'step')}"] if checks.max_steps else []),
        ]
    )


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more
