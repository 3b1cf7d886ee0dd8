"""Scoring one proposal with an evaluator that needs no model."""

import threading
from typing import Any

from slow_thinker.assessment.evaluators import checks, external
from slow_thinker.models.assessment import Score
from slow_thinker.models.base import content_hash, storable
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import (
    ChecksEvaluator,
    CommandEvaluator,
    Evaluator,
    PairwiseEvaluator,
    PuzzleEvaluator,
    PythonEvaluator,
)
from slow_thinker.models.grade import Grade, Unscored
from slow_thinker.models.llm_config import LIMITS
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.puzzles import catalog as puzzles

# Findings go into refiners' prompts, where each character is paid for.
MAX_FINDINGS = 20
MAX_FINDING_CHARS = 500


def evaluator_id(evaluator: Evaluator) -> str:
    """A hash of its settings. Timeouts don't affect scores, so they are pinned to the defaults in stored ids."""
    settings = _settings(evaluator)
    if "timeout_s" in settings:
        settings["timeout_s"] = 60.0
    if "llm_config" in settings:
        settings["llm_config"]["timeout_s"] = 300.0
    return content_hash(settings)


def id_with_deadline(evaluator: Evaluator) -> str:
    """The id under which the first release stored this evaluator's scores."""
    return content_hash(_settings(evaluator))


def _settings(evaluator: Evaluator) -> dict[str, Any]:
    return evaluator.model_dump(mode="json", exclude={"llm_config": LIMITS}, exclude_none=True)


def split_pairwise(config: Config) -> tuple[Config, list[PairwiseEvaluator]]:
    """The configuration without its pairwise evaluators, and those evaluators."""
    pairwise = [each for each in config.evaluators if each.type == "pairwise"]
    others = [each for each in config.evaluators if each.type != "pairwise"]
    return config.model_copy(update={"evaluators": others}), pairwise


def prompt_for(evaluator: Evaluator, run: RunRecord) -> Prompt:
    """The checker gets no reference, as its findings go to the refiners."""
    return run.prompt.without_reference if evaluator.name == run.config.checker else run.prompt


def score(evaluator: Evaluator, prompt: Prompt, proposal: Proposal, cancelled: threading.Event) -> Score:
    """Never raises: whatever goes wrong leaves the proposal unscored, with the cause."""
    unscored = Score(
        evaluator=evaluator.name, evaluator_id=evaluator_id(evaluator), proposal_id=proposal.id, value=None
    )
    try:
        grade = _grade(evaluator, prompt, proposal, cancelled)
    except Exception as error:
        cause = str(error) if isinstance(error, Unscored) else f"{type(error).__name__}: {error}"
        return unscored.model_copy(update={"error": storable(cause)})
    findings = [storable(finding[:MAX_FINDING_CHARS]) for finding in grade.findings[:MAX_FINDINGS]]
    return unscored.model_copy(update={"value": grade.value, "passed": grade.passed, "findings": findings})


def check_evaluator(evaluator: Evaluator, prompt: Prompt) -> None:
    """Raise InputError if the evaluator could score no plan for this case."""
    try:
        match evaluator:
            case ChecksEvaluator():
                checks.verify(evaluator)
            case PuzzleEvaluator():
                puzzles.puzzle_of(prompt)
            case PythonEvaluator():
                external.verify_function(evaluator)
            case CommandEvaluator():
                external.verify_command(evaluator)
            case PairwiseEvaluator():
                raise Unscored(
                    "A pairwise evaluator compares the arms of a study. Put it in a study file, add it to a stored"
                    " study with `slow-thinker evaluate --study ID --base FILE`, or use `type: judge`."
                )
    except Unscored as error:
        raise InputError(f"The evaluator “{evaluator.name}” can't be used. {error}") from None


def _grade(evaluator: Evaluator, prompt: Prompt, proposal: Proposal, cancelled: threading.Event) -> Grade:
    match evaluator:
        case ChecksEvaluator():
            return checks.grade(evaluator, proposal.steps)
        case PuzzleEvaluator():
            return puzzles.puzzle_of(prompt).grade(proposal.steps)
        case PythonEvaluator() | CommandEvaluator():
            return external.grade(evaluator, prompt, proposal, cancelled)
    raise Unscored("A judge reads a run's proposals together, so it can't score one by itself.")
