"""Each arm's score against the baseline's, paired by case."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from slow_thinker.models.findings import ALPHA, NEGLIGIBLE, ArmComparison, Estimate, Verdict
from slow_thinker.studies.statistics import inference

Scores = Mapping[str, Mapping[int, float]]  # Case -> repeat -> score. An unknown score is absent.


@dataclass(frozen=True)
class _Pairs:
    """One mean for each case and side."""

    ours: inference.Values
    theirs: inference.Values

    @property
    def differences(self) -> inference.Values:
        return np.round(self.ours - self.theirs, inference.DIGITS)

    @property
    def estimate(self) -> Estimate:
        return inference.mean_difference(self.ours, self.theirs)


@dataclass(frozen=True)
class _Evidence:
    known: _Pairs
    gaps: int
    extremes: list[_Pairs]  # With every gap filled against the arm, and then for it.
    p_known: float
    p_worst: float


def compare(evaluator: str, arms: Mapping[str, Scores], baseline: str) -> list[ArmComparison]:
    """A verdict must hold whatever the unknown scores are, so no arm gains by going unscored."""
    evidence = {arm: _weigh(scores, arms[baseline]) for arm, scores in arms.items() if arm != baseline}
    p_known = inference.holm([each.p_known for each in evidence.values()])
    p_worst = inference.holm([each.p_worst for each in evidence.values()])
    comparisons = []
    for (arm, each), known, worst in zip(evidence.items(), p_known, p_worst, strict=True):
        differences = each.known.differences
        estimate = each.known.estimate if len(differences) else None
        verdict = _verdict(each, estimate, known, worst) if estimate else "no_data"
        comparisons.append(
            ArmComparison(
                evaluator=evaluator,
                arm=arm,
                verdict=verdict,
                difference=estimate,
                p_value=worst if estimate else None,
                wins=int((differences > 0).sum()),
                ties=int((differences == 0).sum()),
                losses=int((differences < 0).sum()),
                gaps=each.gaps,
                cases_needed=inference.cases_needed(differences, estimate, len(evidence))
                if estimate and verdict == "too_small"
                else None,
            )
        )
    return comparisons


def _verdict(evidence: _Evidence, estimate: Estimate, p_known: float, p_worst: float) -> Verdict:
    if p_worst < ALPHA:
        return "better" if estimate.mean > 0 else "worse"
    if p_known < ALPHA:
        return "gaps"
    if _is_negligible(estimate):
        return "same" if all(_is_negligible(pairs.estimate) for pairs in evidence.extremes) else "gaps"
    return "too_small"


def _is_negligible(estimate: Estimate) -> bool:
    return max(-estimate.low, estimate.high) < NEGLIGIBLE


def _weigh(ours: Scores, theirs: Scores) -> _Evidence:
    cases = [(ours.get(case, {}), theirs.get(case, {})) for case in sorted({*ours, *theirs})]
    known = _pairs([(fmean(one.values()), fmean(other.values())) for one, other in cases if one and other])
    gaps = sum(len(one.keys() ^ other.keys()) for one, other in cases)
    p_known = inference.p_value(known.differences)
    if not gaps:
        return _Evidence(known, 0, [], p_known, p_known)
    extremes = [
        _pairs(
            [
                (_filled(one, other, fill), _filled(other, one, 1 - fill))
                for one, other in cases
                if one or other
            ]
        )
        for fill in (0, 1)
    ]
    lead = known.differences.sum()
    worst = extremes[0 if lead > 0 else 1].differences
    p_worst = max(p_known, inference.p_value(worst)) if worst.sum() * lead > 0 else 1
    return _Evidence(known, gaps, extremes, p_known, p_worst)


def _filled(scores: Mapping[int, float], other: Mapping[int, float], fill: float) -> float:
    return fmean(scores.get(repeat, fill) for repeat in {*scores, *other})


def _pairs(means: list[tuple[float, float]]) -> _Pairs:
    table = np.array(means, float).reshape(-1, 2)
    return _Pairs(table[:, 0], table[:, 1])
