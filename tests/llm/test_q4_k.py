"""Our encoder against the gguf package's decoder."""

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.llm.embedded import q4_k


def round_trip(weights):
    return gguf.dequantize(q4_k.encode(weights), gguf.GGMLQuantizationType.Q4_K).reshape(weights.shape)


def bell_shaped(seed, blocks):
    return np.random.default_rng(seed).standard_normal((blocks, q4_k.BLOCK), np.float32)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(1, 5), st.floats(0.01, 10), st.floats(-3, 3))
def test_a_weight_comes_back_within_about_a_step_of_its_group(seed, blocks, spread, shift):
    weights = (bell_shaped(seed, blocks) + np.float32(shift)) * np.float32(spread)
    groups = weights.reshape(-1, 32)
    step = (groups.max(axis=1, initial=0) - groups.min(axis=1, initial=0)) / 15
    error = np.abs(round_trip(weights) - weights).reshape(-1, 32)
    assert (error.max(axis=1) <= 1.1 * step).all()
    assert (error.mean(axis=1) <= 0.45 * step).all()


@pytest.mark.parametrize("weight", [0, 1e-30, -1e-30])
def test_a_block_of_nothing_stays_nothing(weight):
    assert not round_trip(np.full((2, q4_k.BLOCK), weight, np.float32)).any()


def test_an_outlier_does_not_wipe_out_the_other_groups():
    weights = bell_shaped(0, 1)
    weights[0, 0] = 600
    restored = round_trip(weights)
    assert restored[0, 0] == pytest.approx(600, rel=0.04)
    assert np.corrcoef(restored[0, 32:], weights[0, 32:])[0, 1] > 0.95


def test_a_zero_among_other_weights_stays_far_below_half_a_step():
    weights = bell_shaped(0, 50)
    weights[:, ::8] = 0
    step = np.ptp(weights.reshape(-1, 32), axis=1).mean() / 15
    assert np.abs(round_trip(weights)[:, ::8]).mean() < 0.06 * step
