"""Encoding weights in llama.cpp's Q4_K format, which the gguf package can only decode.

A block holds 8 groups of 32 weights. A weight is a 4-bit code, and decodes as code * step - depth.
A group's step (scale) and depth (negated minimum) are 6 bits each, in units that the block gives as float16.
"""

import numpy as np
from numpy.typing import NDArray

BLOCK = 256
_GROUPS, _GROUP = 8, 32
_MOST_STEPS, _MOST_UNITS = 15, 63


def encode(weights: NDArray[np.float32]) -> NDArray[np.uint8]:
    """A row of 144 bytes for each block."""
    # With the blocks on the last axis, NumPy's loops are long, and several times as fast.
    values = weights.reshape(-1, _GROUPS, _GROUP).T.copy()
    lowest, highest = values.min(axis=0, initial=0), values.max(axis=0, initial=0)
    step_unit, steps = _in_units((highest - lowest) / _MOST_STEPS)
    step = step_unit.astype(np.float32) * steps
    # The depth is a whole number of steps, so weights near zero stay near zero: some multiply huge activations.
    depth_unit, depths = _in_units(np.rint(-lowest * _inverse(step)) * step)
    values += depth_unit.astype(np.float32) * depths
    values *= _inverse(step)
    codes = np.rint(values, out=values).clip(0, _MOST_STEPS, out=values).astype(np.uint8)
    six_bit_fields = [
        steps[:4] | steps[4:] >> 4 << 6,
        depths[:4] | depths[4:] >> 4 << 6,
        steps[4:] & 15 | depths[4:] << 4,
    ]
    return np.hstack(
        [
            np.column_stack([step_unit, depth_unit]).view(np.uint8),
            np.vstack(six_bit_fields).T,
            (codes[:, 0::2] | codes[:, 1::2] << 4).T.reshape(-1, BLOCK // 2),
        ]
    )


def _in_units(sizes: NDArray[np.float32]) -> tuple[NDArray[np.float16], NDArray[np.uint8]]:
    unit = (sizes.max(axis=0) / _MOST_UNITS).astype("<f2")
    counts = np.rint(sizes * _inverse(unit.astype(np.float32)))
    # At least one unit, or a group of small weights in a block with an outlier would round to zero.
    return unit, counts.clip(sizes > 0, _MOST_UNITS).astype(np.uint8)


def _inverse(values: NDArray[np.float32]) -> NDArray[np.float32]:
    inverse: NDArray[np.float32] = np.divide(1, values, out=np.zeros_like(values), where=values > 0)
    return inverse
