"""Settings of those who judge proposals from outside the vote: evaluators and the analyst."""

from typing import Annotated, Literal

from pydantic import Field

from slow_thinker.models.base import Settings, Text
from slow_thinker.models.llm_config import DEFAULT_MODEL, LlmConfig

DEFAULT_RUBRIC = {
    "completeness": "Covers all that the task and its constraints ask for.",
    "feasibility": "Could be carried out as written, with the means that the task gives.",
    "specificity": "Says who does what, and how one can tell that it is done.",
    "ordering": "Steps come in a workable order, with the right dependencies.",
    "risk": "Foresees what is likely to go wrong.",
}


class _Evaluator(Settings):
    name: str = Field(pattern=r"^\w[\w .-]{0,59}$")
    """The name that its scores are stored and shown under."""


class ChecksEvaluator(_Evaluator):
    """Declarative checks on the steps' text. The score is the share of checks passed."""

    type: Literal["checks"]
    must_cover: list[Text] = []
    """Phrases that some step must contain."""
    must_not_contain: list[Text] = []
    """Phrases that no step may contain."""
    min_steps: int | None = Field(default=None, ge=1)
    """The fewest steps."""
    max_steps: int | None = Field(default=None, ge=1)
    """The most steps."""
    order: list[tuple[Text, Text]] = []
    """Pairs of phrases: the step with the first must come before the step with the second."""


class PuzzleEvaluator(_Evaluator):
    """The checker of a generated case."""

    type: Literal["puzzle"]


class PythonEvaluator(_Evaluator):
    """A function of yours."""

    type: Literal["python"]
    function: str = Field(pattern=r"^.+:\w+$")
    """`file.py:name`, relative to the file that names it, or `module:name`."""
    timeout_s: float = Field(default=60, gt=0)
    """The deadline for one proposal."""


class CommandEvaluator(_Evaluator):
    """A program of yours."""

    type: Literal["command"]
    command: list[str] = Field(min_length=1)
    """The program and its arguments. No shell reads them."""
    folder: str = "."
    """Where it runs, relative to the file that names it."""
    timeout_s: float = Field(default=60, gt=0)
    """The deadline for one proposal."""


class JudgeEvaluator(_Evaluator):
    """A model that scores proposals on a rubric, blind and in both orders."""

    type: Literal["judge"]
    llm_config: LlmConfig = Field(default_factory=lambda: LlmConfig(model=DEFAULT_MODEL))
    """The judge. Default: the embedded model."""
    rubric: dict[str, Text] = Field(default=DEFAULT_RUBRIC, min_length=1, max_length=20)
    """Each criterion's name and meaning."""


class PairwiseEvaluator(_Evaluator):
    """In a study: a model that sets each arm's plan against another arm's, blind and in both orders."""

    type: Literal["pairwise"]
    llm_config: LlmConfig
    """The judge."""
    against: Text | None = None
    """The arm that the others are set against. Default: the study's baseline."""
    arms: list[Text] | None = Field(default=None, min_length=1)
    """The arms to judge. Default: all others."""


Evaluator = Annotated[
    ChecksEvaluator
    | PuzzleEvaluator
    | PythonEvaluator
    | CommandEvaluator
    | JudgeEvaluator
    | PairwiseEvaluator,
    Field(discriminator="type"),
]


class AnalystConfig(Settings):
    """Who analyses a run, and by what."""

    llm_configs: list[LlmConfig] = Field(
        default_factory=lambda: [LlmConfig(model=DEFAULT_MODEL)], min_length=1, max_length=26
    )
    """One model or a panel. Default: the embedded model."""
    rubric: dict[str, Text] = Field(default=DEFAULT_RUBRIC, min_length=1, max_length=20)
    """Each criterion's name and meaning."""
