"""Confidence intervals and tests over cases. benchmarks/calibration.py measures their coverage and error rates."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, stats

from slow_thinker.models.findings import ALPHA, NEGLIGIBLE, Estimate

Values = NDArray[np.float64]

FEW_CASES, ENOUGH_CASES = 10, 30
MAX_EXACT_CASES = 13
POWER = 0.8
DIGITS = 9  # Beyond these, a difference is rounding error.


def mean_score(scores: ArrayLike, alpha: float = ALPHA) -> Estimate:
    """The mean of values from 0 to 1, one for each case."""
    values = np.round(np.asarray(scores, float), DIGITS)
    return _estimate(values, (0, 1), (0, 1), alpha)


def mean_difference(scores: ArrayLike, baseline: ArrayLike, alpha: float = ALPHA) -> Estimate:
    """Confidence interval of the mean paired difference, widened for small samples to allow for unseen extremes."""
    ours, theirs = np.asarray(scores, float), np.asarray(baseline, float)
    lowest = min(-theirs.mean(), ours.mean() - 1, ours.min() - theirs.max())
    highest = max(ours.mean(), 1 - theirs.mean(), ours.max() - theirs.min())
    return _estimate(np.round(ours - theirs, DIGITS), (lowest, highest), (-1, 1), alpha)


def _estimate(
    values: Values, unseen: tuple[float, float], scale: tuple[float, float], alpha: float
) -> Estimate:
    """A score interval: Wilson's for pass or fail, Tango's for its differences, and the like in between.

    Student's interval is too narrow for skewed scores, since a sample that misses the tail has both the
    wrong mean and a small variance. Here the variance is that of the likeliest distribution with the mean
    under test. That distribution may hold values not yet seen: as far from the mean as the farthest one
    seen and, with few cases or no spread at all, as far as `unseen`.
    """
    count, mean = len(values), float(values.mean())
    if count == 1:
        return Estimate(mean=mean, low=scale[0], high=scale[1], cases=1)
    distinct = len(np.unique(values))
    doubt = 1 if distinct == 1 else np.clip((ENOUGH_CASES - count) / (ENOUGH_CASES - FEW_CASES), 0, 1)
    critical = float(stats.t.isf(alpha / 2, count - 1)) ** 2
    if distinct > 3:  # Bessel's correction, which counts of passes, fails and ties don't need.
        critical *= count / (count - 1)
    margins = []
    for sign, far, end in zip((1, -1), unseen, scale, strict=True):
        reach = float(np.abs(values - mean).max())
        reach += doubt * max(0, sign * (mean - far) - reach)
        margins.append(_margin(sign * (values - mean), min(reach, sign * (mean - end)), critical))
    return Estimate(mean=mean, low=mean - margins[0], high=mean + margins[1], cases=count)


def _margin(deviations: Values, reach: float, critical: float) -> float:
    """How far below the sample's mean the true one may be, if no value is more than `reach` below it."""
    if reach < 10**-DIGITS:
        return 0
    count = len(deviations)

    def tilted_mean(margin: float) -> float:
        # Empirical likelihood's equation, at the multiplier that makes the score statistic critical.
        shifted = deviations + margin
        return float((shifted / (1 + critical / (count * margin) * shifted)).sum())

    least = reach * critical / (count + critical) * (1 + 1e-6)  # The margin if all unseen mass is at `reach`.
    if least >= reach or tilted_mean(least) >= 0:
        return min(least, reach)
    return float(optimize.brentq(tilted_mean, least, reach))


def p_value(differences: ArrayLike) -> float:
    """Two-sided, for no difference between the arms: exact where that is feasible, else Student's."""
    values = np.round(np.asarray(differences, float), DIGITS)
    unequal = values[values != 0]
    if not len(unequal):
        return 1
    if len(np.unique(np.abs(unequal))) == 1:
        return float(stats.binomtest(int((unequal > 0).sum()), len(unequal)).pvalue)
    if len(unequal) > MAX_EXACT_CASES:
        return float(stats.ttest_1samp(values, 0).pvalue)
    whole = np.round(unequal * 10**DIGITS)  # Whole numbers add up exactly, so equal sums stay equal.
    every_sign = stats.permutation_test(
        (whole,), np.sum, permutation_type="samples", n_resamples=2**MAX_EXACT_CASES, vectorized=True
    )
    return float(every_sign.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm-Bonferroni adjusted p-values, which control the family-wise error rate."""
    corrected = list(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = corrected[index] = max(highest, min(1, p_values[index] * (len(p_values) - rank)))
    return corrected


def cases_needed(differences: Values, estimate: Estimate, comparisons: int, level: float = ALPHA) -> int:
    """The total sample size to detect the observed difference, or NEGLIGIBLE if that is larger, at POWER."""
    alpha = level / comparisons
    threshold = stats.norm.isf(alpha / 2)
    if not np.round(differences, DIGITS).any():
        # With no difference at all, the question is when the interval becomes negligible.
        reach = max(estimate.high, -estimate.low) * (1 + len(differences) / threshold**2)
        needed = threshold**2 * (min(reach, 1) / NEGLIGIBLE - 1)
    else:
        spread = np.std(differences, ddof=1) if len(differences) > 1 else abs(estimate.mean)
        effect = max(abs(estimate.mean), NEGLIGIBLE)
        needed = ((threshold + stats.norm.ppf(POWER)) * spread / effect) ** 2 + threshold**2 / 2
    unequal_share = np.count_nonzero(np.round(differences, DIGITS)) / len(differences) or 1
    fewest_for_exact_test = (1 - math.log2(alpha)) / unequal_share
    needed = math.ceil(max(needed, fewest_for_exact_test, len(differences) + 1))
    step: int = 10 ** max(0, len(str(needed)) - 2)  # Round up to two significant digits.
    return math.ceil(needed / step) * step


def ratio_interval(amounts: ArrayLike, plans: ArrayLike) -> tuple[float, float] | None:
    """Student's interval for total amount over total plans, by the delta method on its logarithm."""
    used, delivered = np.asarray(amounts, float), np.asarray(plans, float)
    if len(used) < 2:
        return None
    ratio = used.sum() / delivered.sum()
    if not ratio:
        return 0, 0
    error = np.std(used - ratio * delivered, ddof=1) / (delivered.mean() * math.sqrt(len(used)))
    factor = math.exp(stats.t.isf(ALPHA / 2, len(used) - 1) * error / ratio)
    return float(ratio / factor), float(ratio * factor)
