"""What a study found: computed from its runs, and read by its report and the console."""

from datetime import datetime
from typing import Literal

from slow_thinker.models.base import Record
from slow_thinker.models.call import Usage
from slow_thinker.models.faults import StudyFault
from slow_thinker.models.pairwise import PairResult
from slow_thinker.models.run import Status

ALPHA = 0.05
NEGLIGIBLE = 0.05  # A difference in score below this is not worth more cases.

Measure = Literal["cost", "tokens", "time"]
# `unfinished`: running, interrupted, stopped by a budget or hit by an outage. `missing`: never started.
Ending = Literal["completed", "fallback", "failed", "unfinished", "missing"]
# `same`: any difference is negligible. `gaps`: the verdict hangs on scores that aren't known.
# `outage`: there is none, and an outage has left runs of the arm or the baseline unfinished.
Verdict = Literal["better", "worse", "same", "too_small", "gaps", "no_data", "outage"]


class Estimate(Record):
    """A mean over cases, with its 95% interval."""

    mean: float
    low: float
    high: float
    cases: int

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Amount(Record):
    """All that an arm used, its failed runs included, divided by the plans that it delivered."""

    mean: float
    interval: tuple[float, float] | None  # None with one case, or for a lower bound.
    lower_bound: bool  # Some calls' figures are unknown.


class ArmScore(Record):
    estimate: Estimate | None
    unscored: int  # Selected plans that have no score.
    # The mean if each unknown score that another arm has were 0. The frontier goes by it.
    worst_case: float | None


class RoundScore(Record):
    round: int
    mean: float
    best: float


class Choosing(Record):
    """Mean scores over the runs in which the voters or the checker chose among candidates, all of them scored."""

    runs: int
    average: float
    winner: float  # The plan that was voted for, before any rewrite.
    best: float
    best_chosen: int


class ModelCredit(Record):
    model: str
    candidates: int
    wins: float  # Outright ones. The authors of identical plans share a win.
    wins_by_chance: float
    adopted_steps: float  # Steps of the delivered plans that this model wrote first.


class ArmFindings(Record):
    name: str
    models: list[str]
    checker: str | None
    endings: dict[Ending, int]
    tie_breaks: int
    outages: int  # Unfinished runs that an outage hit. They count in none of the figures below.
    usage: Usage  # Its full cost, shared drafts included.
    per_plan: dict[Measure, Amount]  # Empty if it delivered no plan.
    scores: dict[str, ArmScore]  # By evaluator.
    frontier: list[Measure]  # Those on which no other arm scores as well for less, or better for as much.
    agreement: Estimate | None  # The winner's share of the valid votes.
    by_round: list[RoundScore]
    choosing: Choosing | None
    credits: list[ModelCredit]

    def ratio_to(self, other: "ArmFindings", measure: Measure) -> float | None:
        """Per plan. None unless both amounts are fully known, and above zero."""
        ours, theirs = self.per_plan.get(measure), other.per_plan.get(measure)
        if ours and theirs and all(each.mean > 0 and not each.lower_bound for each in (ours, theirs)):
            return ours.mean / theirs.mean
        return None


class ArmComparison(Record):
    """An arm's score less the baseline's, paired by case."""

    evaluator: str
    arm: str
    verdict: Verdict
    difference: Estimate | None
    p_value: float | None  # With gaps filled against the leader, and corrected for the number of arms.
    wins: int
    ties: int
    losses: int
    gaps: int  # Pairs of runs in which only one score is known.
    cases_needed: int | None
    cases_needed_if_extended: int | None = None  # An extension is tested more strictly than a new study.


class PairwiseComparison(Record):
    """An arm's plans against another arm's, before one judge."""

    evaluator: str
    model: str
    arm: str
    against: str
    verdict: Verdict
    win_rate: Estimate | None  # A tie counts as half. Orders and repeats are averaged within a case.
    p_value: (
        float | None
    )  # With gaps filled against the leader, and corrected for the judge's number of arms.
    cases_needed: int | None
    wins: int  # Of pairs: one for each case and repeat.
    ties: int
    losses: int
    split: int  # Ties in which each order chose another plan.
    unjudged: int
    faults_per_plan: float | None
    against_faults_per_plan: float | None
    cost_ratio: float | None  # The arm's amount per plan over the other's.
    token_ratio: float | None
    time_ratio: float | None
    pairs: list[PairResult]


class Group(Record):
    """The cases that have one value in a metadata column."""

    value: str | None
    cases: int
    scores: dict[str, Estimate | None]  # Each arm's main score.
    comparisons: list[ArmComparison]  # By the main score.
    pairwise: list[PairwiseComparison]  # Without their pairs, or ratios of cost.


class Split(Record):
    """Verdicts, and the intervals of differences, are corrected for the number of groups."""

    column: str
    groups: list[Group]


class Bias(Record):
    """How often voters chose a kind of plan, beside how often they would have with no bias."""

    model: str | None  # None: all voters together.
    votes: int
    observed: float
    expected: float
    excess: Estimate  # The intervals of one table hold together, 95 times in 100.
    ambiguous: bool  # Judging better or worse than the others could explain an excess.

    @property
    def found(self) -> bool:
        return self.excess.excludes_zero and not self.ambiguous


class GridRun(Record):
    repeat: int
    ending: Ending
    run_id: str | None = None
    has_report: bool = False
    score: float | None = None


class GridCell(Record):
    score: float | None
    runs: list[GridRun]


class GridRow(Record):
    case: str
    cells: list[GridCell]  # In the order of the arms.


class StudyFindings(Record):
    id: str
    name: str
    status: Status
    created_at: datetime
    budget_usd: float | None
    budget_stops: int = 0  # Runs that their own budget or the study's has stopped.
    baseline: str
    repeats: int
    evaluators: list[str]  # The first gives the main score.
    faults: list[StudyFault]
    pairwise: list[PairwiseComparison] = []  # By judge, then arm.
    arms: list[ArmFindings]
    comparisons: list[ArmComparison]  # By evaluator, then arm.
    position_bias: list[Bias]
    self_preference: list[Bias]
    unshuffled_votes: int  # Left out of both: under a fixed order or seed, place goes with authorship.
    grid: list[GridRow]
    spent: Usage  # What was really paid for: a shared draft once, and the judges and analysts too.
    spent_on_assessment: Usage
    shared_calls: int
    extensions: int = 0
    began_as_pilot: bool = False
    planned_baseline: str | None = None  # Set if another baseline was chosen after the fact.
    level: float = ALPHA  # The chance of a false verdict that this look at the results may take.
    split: Split | None = None

    @property
    def main_evaluator(self) -> str | None:
        return self.evaluators[0] if self.evaluators else None

    def arm(self, name: str) -> ArmFindings:
        return next(arm for arm in self.arms if arm.name == name)

    def main_score(self, arm: ArmFindings) -> Estimate | None:
        return arm.scores[self.evaluators[0]].estimate if self.evaluators else None
