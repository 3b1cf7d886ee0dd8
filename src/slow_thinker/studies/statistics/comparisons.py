"""Each arm's score against the baseline's, paired by case."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from slow_thinker.models.findings import ALPHA, NEGLIGIBLE, ArmComparison, Estimate, Verdict
from slow_thinker.studies.statistics import inference
from slow_thinker.studies.statistics.looks import FIRST_LOOK, Look

Scores = Mapping[str, Mapping[int, float]]  # Case -> repeat -> score. An unknown score is absent.
OnlyRepeats = Mapping[str, Mapping[str, list[int]]]  # Case -> its `only_repeats`.


@dataclass(frozen=True)
class _Pairs:
    """One mean for each case and side."""

    ours: inference.Values
    theirs: inference.Values

    @property
    def differences(self) -> inference.Values:
        return np.round(self.ours - self.theirs, inference.DIGITS)

    def estimate(self, level: float) -> Estimate:
        return inference.mean_difference(self.ours, self.theirs, level)


@dataclass(frozen=True)
class _Evidence:
    known: _Pairs
    gaps: int
    extremes: list[_Pairs]  # Missing scores set to 0 for the arm and 1 for the baseline, then the reverse.
    p_known: float
    p_worst: float


def compare(
    evaluator: str,
    arms: Mapping[str, Scores],
    baseline: str,
    look: Look = FIRST_LOOK,
    only: OnlyRepeats | None = None,
) -> list[ArmComparison]:
    """A verdict must hold whatever the unknown scores are, so no arm gains by going unscored.

    A run that `only` excludes doesn't count as missing, and the other arm's matching run is ignored too.
    """
    only, level = only or {}, look.level
    evidence = {
        arm: _weigh(_shared_with(baseline, scores, only), _shared_with(arm, arms[baseline], only))
        for arm, scores in arms.items()
        if arm != baseline
    }
    p_known = inference.holm([each.p_known for each in evidence.values()])
    p_worst = inference.holm([each.p_worst for each in evidence.values()])
    comparisons = []
    for (arm, each), known, worst in zip(evidence.items(), p_known, p_worst, strict=True):
        differences = each.known.differences
        estimate = each.known.estimate(level) if len(differences) else None
        verdict = _verdict(each, estimate, known, worst, level) if estimate else "no_data"
        needed = if_extended = None
        if estimate and verdict == "too_small":
            needed = if_extended = inference.cases_needed(
                differences, estimate, len(evidence), look.next_level
            )
            if not (look.extensions or look.began_as_pilot):
                needed = inference.cases_needed(differences, estimate, len(evidence), level)
        comparisons.append(
            ArmComparison(
                evaluator=evaluator,
                arm=arm,
                verdict=verdict,
                difference=estimate,
                p_value=min(1, worst * (ALPHA / level)) if estimate else None,
                wins=int((differences > 0).sum()),
                ties=int((differences == 0).sum()),
                losses=int((differences < 0).sum()),
                gaps=each.gaps,
                cases_needed=needed,
                cases_needed_if_extended=if_extended,
            )
        )
    return comparisons


def _shared_with(arm: str, scores: Scores, only: OnlyRepeats) -> Scores:
    return {
        case: {repeat: score for repeat, score in known.items() if repeat in only[case][arm]}
        if arm in only.get(case, ())
        else known
        for case, known in scores.items()
    }


def _verdict(
    evidence: _Evidence, estimate: Estimate, p_known: float, p_worst: float, level: float
) -> Verdict:
    if p_worst < level:
        return "better" if estimate.mean > 0 else "worse"
    if p_known < level:
        return "gaps"
    if _is_negligible(estimate):
        return "same" if all(_is_negligible(pairs.estimate(level)) for pairs in evidence.extremes) else "gaps"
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
