"""A study's main scores in brief, and how they differ from another study's."""

from datetime import datetime

from pydantic import computed_field

from slow_thinker.models.base import Record
from slow_thinker.models.findings import ArmComparison, Estimate
from slow_thinker.models.run import Status

COLLAPSE = 0.25  # A fall this large, in every case, counts even if the cases are too few for a verdict.


class ArmScores(Record):
    estimate: Estimate | None
    # A hash of each case and its evaluator's settings -> its mean score, if known. Equal keys can be paired.
    cases: dict[str, float | None]


class StudyScores(Record):
    """All that the library, a trend and a comparison need of a study."""

    id: str
    name: str
    status: Status
    created_at: datetime
    finished_at: datetime | None
    evaluator: str | None
    rescored: list[str]  # Evaluators whose scores are by other settings than the design's.
    arms: dict[str, ArmScores]
    win_rates: list[tuple[str, str, float]]  # From pairwise judges: the arm, its rival and its win rate.

    @property
    def case_keys(self) -> set[str]:
        return {key for arm in self.arms.values() for key in arm.cases}

    def is_like(self, other: "StudyScores") -> bool:
        return self.case_keys == other.case_keys

    def estimate(self, arm: str) -> Estimate | None:
        return self.arms[arm].estimate if arm in self.arms else None


class ArmChange(ArmComparison):
    """An arm's score in the second study less that in the first. The means are over the paired cases."""

    first_arm: str
    first: float | None
    second: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def fell(self) -> bool:
        if self.difference is None:
            return False
        collapsed = self.losses == self.difference.cases and self.difference.mean <= -COLLAPSE
        return self.verdict == "worse" or collapsed


class StudyName(Record):
    id: str
    name: str
    status: Status
    created_at: datetime


class StudyComparison(Record):
    first: StudyName
    second: StudyName
    changes: list[ArmChange]
    shared_cases: int
    only_in_first: int
    only_in_second: int
    unmatched_arms: list[str]


class Trend(Record):
    """A study and the earlier ones of its name."""

    firings: list[StudyScores]  # Oldest first; the study itself is the last.
    change: StudyComparison | None  # From the latest completed firing that it can be paired with.
