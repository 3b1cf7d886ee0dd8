"""Known answers, and a short seeded run of the calibration."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import WORLDS, Voters, alarm_rate, bias_rates, coverage
from slow_thinker.studies.statistics import inference


@pytest.mark.parametrize("passes", [0, 3, 20, 40])
def test_pass_or_fail_gets_wilsons_interval(passes):
    level = 1 - 2 * stats.norm.sf(stats.t.isf(0.025, 39))
    wilson = stats.binomtest(passes, 40).proportion_ci(level, "wilson")
    estimate = inference.mean_score([1] * passes + [0] * (40 - passes))
    assert (estimate.low, estimate.high) == pytest.approx(wilson, abs=1e-5)


def test_no_interval_is_a_point():
    assert inference.mean_score([0.5]).low == 0
    for estimate in (inference.mean_score([0.3] * 50), inference.mean_difference([0] * 50, [0] * 50)):
        assert estimate.low < estimate.mean - 0.01 < estimate.mean + 0.01 < estimate.high


@pytest.mark.parametrize(
    ("differences", "p"),
    [
        ([], 1),
        ([0, 0.1 + 0.2 - 0.3], 1),
        ([0.4], 1),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0], 2 / 32),
        ([-0.1, 0.1, 0.2, 0.3], 6 / 16),
        ([1] * 19 + [-1] + [0] * 50, 42 / 2**20),
    ],
)
def test_exact_p_values(differences, p):
    assert inference.p_value(differences) == pytest.approx(p)


def test_holms_correction():
    assert inference.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_cases_said_to_be_needed_find_the_difference_four_times_in_five():
    pilot = 0.1 + 0.3 * stats.zscore(np.arange(8), ddof=1)
    needed = inference.cases_needed(pilot, inference.mean_difference(pilot + 0.4, [0.4] * 8), comparisons=3)
    studies = np.random.default_rng(0).normal(0.1, 0.3, (4000, needed))
    assert np.mean(stats.ttest_1samp(studies, 0, axis=1).pvalue < 0.05 / 3) == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("cases", [10, 30, 100])
def test_intervals_cover_the_truth(cases):
    names = ("bell-shaped", "skewed, near 0", "pass or fail, about half")
    rates = np.mean([coverage(WORLDS[name], cases, trials=300)[:2] for name in names], axis=0)
    assert all(rate >= 0.93 and (rate <= 0.97 or cases == 10) for rate in rates), rates


def test_identical_arms_are_seldom_called_different_and_different_ones_usually_are():
    assert alarm_rate(WORLDS["bell-shaped"], 30, [0.5] * 6, trials=150) <= 0.07
    assert alarm_rate(WORLDS["bell-shaped"], 30, [0.5, 0.7], trials=20) >= 0.9


def test_planted_biases_are_found_and_a_better_model_is_not_one():
    assert bias_rates(Voters(first=0.3), 100, trials=10)[0] == 1
    assert bias_rates(Voters(own=0.3), 100, trials=10)[1] == 1
    assert max(bias_rates(Voters(lead=2), 30, trials=40)) <= 0.1
    assert bias_rates(Voters(lead=2, sharp=True), 100, trials=10)[1] <= 0.1
