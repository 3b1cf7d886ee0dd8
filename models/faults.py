"""What went wrong in a run through no fault of the plans: a provider or an evaluator let it down."""

from typing import Literal

from slow_thinker.models.base import Record


class Fault(Record):
    # `outage`: a model or the checker gave no answer, which leaves a study's run unfinished.
    # `unscored`: an evaluator could not score some of the plans.
    kind: Literal["outage", "unscored"]
    source: str  # The model, judge, checker or evaluator, as a sentence names it.
    cause: str


class StudyFault(Fault):
    """One source's faults over a study, with its most frequent cause."""

    runs: dict[str, int]  # By arm.
    other_causes: int = 0
