"""`Attention.forward` in one pass over the memory, with no array in between and no padding read."""

import numba
import numpy as np

_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_ABOVE = np.array(
    [
        -2.7607685e-16,
        2.0001879e-13,
        -8.6046715e-11,
        5.1222971e-8,
        1.4857224e-5,
        6.3726193e-4,
        4.8935246e-3,
    ],
    np.float32,
)
_BELOW = np.array([1.1982584e-6, 1.1853471e-4, 2.2684346e-3, 4.8935252e-3], np.float32)
"""Eigen's coefficients: tanh x = x · above(x²) / below(x²) to 4e-7, up to `_FLAT`."""
_FLAT = np.float32(7.9)
_HALF, _ZERO = np.float32(0.5), np.float32(0)


@_kernel
def summaries(
    queries: np.ndarray,
    values: np.ndarray,
    keys: np.ndarray,
    bias: np.ndarray,
    score: np.ndarray,
    masked: float,
) -> np.ndarray:
    """(rows, value width). A step whose bias is |`masked`| / 2 below the best is passed over."""
    rows, steps, width = values.shape
    result, weights = np.zeros((rows, width), np.float32), np.empty(steps, np.float32)
    for row in range(rows):
        floor = bias[row].max() + masked / 2
        for step in range(steps):
            total = bias[row, step]
            if total > floor:
                for i in range(len(score)):
                    total += score[i] * _tanh(_HALF * keys[row, step, i] + queries[row, i])
            weights[step] = total
        top, mass = weights.max(), _ZERO
        for step in range(steps):
            if bias[row, step] > floor:
                weight = np.exp(weights[step] - top)
                mass += weight
                for i in range(width):
                    result[row, i] += weight * values[row, step, i]
        for i in range(width):
            result[row, i] /= mass
    return result


@_kernel
def _tanh(x: np.float32) -> np.float32:
    """The C library's own can't be vectorised."""
    x = min(max(x, -_FLAT), _FLAT)
    above = below = _ZERO
    for term in _ABOVE:
        above = above * (x * x) + term
    for term in _BELOW:
        below = below * (x * x) + term
    return x * above / below
