"""Dual TV-L1 optical flow (Zach, Pock and Bischof, 2007).

The schedule and the constants are the defaults of OpenCV's `DualTVL1OpticalFlow`, so the two
agree. Here an iteration is one vectorised sweep over the rows, where OpenCV makes eight.
"""

import cv2
import numba
import numpy as np

SCALES = 5
SCALE_STEP = 0.8
WARPS = 5
ROUNDS = 10
"""Median filters in a warp; `ITERATIONS` iterations follow each."""
ITERATIONS = 30
TOLERANCE = 0.01
"""A warp has converged when an iteration moves the flow by less than this, in RMS pixels."""
LAMBDA_THETA = np.float32(0.15 * 0.3)
THETA = np.float32(0.3)
TAU_BY_THETA = np.float32(0.25 / 0.3)

_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def tvl1_flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The flow (H, W, 2), in pixels, between two grey uint8 frames (H, W)."""
    pyramid = [[first.astype(np.float32), second.astype(np.float32)]]
    while len(pyramid) < SCALES:
        pyramid.append([cv2.resize(i, None, fx=SCALE_STEP, fy=SCALE_STEP) for i in pyramid[-1]])
    before, after = pyramid[-1]
    flow = _solve(before, after, np.zeros((2, *before.shape), np.float32))
    for before, after in reversed(pyramid[:-1]):
        finer = np.stack([cv2.resize(field, before.shape[::-1]) for field in flow])
        flow = _solve(before, after, finer / np.float32(SCALE_STEP))
    return np.dstack(tuple(flow))


def _solve(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Refine `flow` (2, H, W) at one scale."""
    height, width = first.shape
    rows, columns = np.indices(first.shape, np.float32)
    slopes = [
        cv2.Sobel(
            second, cv2.CV_32F, dx, 1 - dx, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE
        )
        for dx in (1, 0)
    ]
    layers = cv2.merge([second, *slopes])
    dual = np.zeros((4, height + 1, width + 1), np.float32)
    for _ in range(WARPS):
        warped = cv2.remap(layers, columns + flow[0], rows + flow[1], cv2.INTER_CUBIC)
        terms = _linearise(first, warped, flow)
        for _ in range(ROUNDS):
            flow = np.stack([cv2.medianBlur(field, 5) for field in flow])
            if _iterate(terms, flow, dual, TOLERANCE**2 * first.size):
                break
    return flow


@_kernel
def _linearise(first: np.ndarray, warped: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The data term around `flow`, (4, H, W): ∂x, ∂y, 1 / |∇|² and the constant residual."""
    terms = np.empty((4, *first.shape), np.float32)
    for y in range(first.shape[0]):
        for x in range(first.shape[1]):
            dx, dy = warped[y, x, 1], warped[y, x, 2]
            terms[0, y, x], terms[1, y, x] = dx, dy
            terms[2, y, x] = np.float32(1) / max(dx * dx + dy * dy, np.float32(1e-7))
            terms[3, y, x] = warped[y, x, 0] - dx * flow[0, y, x] - dy * flow[1, y, x] - first[y, x]
    return terms


@_kernel
def _iterate(terms: np.ndarray, flow: np.ndarray, dual: np.ndarray, enough: float) -> bool:
    """Update `flow` and `dual` in place, and say whether they converged.

    `dual` (4, H + 1, W + 1) has a first row and column of zeros, for the divergence's border.
    A row's dual step needs the next row's new flow, so it runs one row behind.
    """
    height, width = flow.shape[1:]
    step = np.empty(width, np.float32)
    for _ in range(ITERATIONS):
        change = 0.0
        for y in range(height + 1):
            if y < height:
                _threshold(terms, flow, y, step)
                for axis in range(2):
                    change += _primal(terms, flow, dual, axis, y, step)
            if y > 0:
                for axis in range(2):
                    _dual(flow, dual, axis, y - 1)
        if change <= enough:
            return True
    return False


@_kernel
def _threshold(terms: np.ndarray, flow: np.ndarray, y: int, step: np.ndarray) -> None:
    """How far along the image gradient the L1 data term moves each pixel of row `y`."""
    for x in range(len(step)):
        residual = terms[3, y, x] + terms[0, y, x] * flow[0, y, x] + terms[1, y, x] * flow[1, y, x]
        step[x] = min(max(-residual * terms[2, y, x], -LAMBDA_THETA), LAMBDA_THETA)


@_kernel
def _primal(
    terms: np.ndarray, flow: np.ndarray, dual: np.ndarray, axis: int, y: int, step: np.ndarray
) -> float:
    """Move row `y` by the data step plus θ div p. Returns the sum of the squared moves."""
    field, slope = flow[axis, y], terms[axis, y]
    across, down, above = dual[2 * axis, y + 1], dual[2 * axis + 1, y + 1], dual[2 * axis + 1, y]
    total = np.float32(0)
    for x in range(len(step)):
        move = step[x] * slope[x] + THETA * (across[x + 1] - across[x] + down[x + 1] - above[x + 1])
        field[x] += move
        total += move * move
    return float(total)


@_kernel
def _dual(flow: np.ndarray, dual: np.ndarray, axis: int, y: int) -> None:
    """Chambolle's projection step for row `y`. Past the last row and column, ∇ is zero."""
    field, below = flow[axis, y], flow[axis, min(y + 1, flow.shape[1] - 1)]
    across, down = dual[2 * axis, y + 1], dual[2 * axis + 1, y + 1]
    one = np.float32(1)
    for x in range(len(field) - 1):
        dx, dy = TAU_BY_THETA * (field[x + 1] - field[x]), TAU_BY_THETA * (below[x] - field[x])
        shrink = one / (one + np.sqrt(dx * dx + dy * dy))
        across[x + 1] = (across[x + 1] + dx) * shrink
        down[x + 1] = (down[x + 1] + dy) * shrink
    dy = TAU_BY_THETA * (below[-1] - field[-1])
    down[-1] = (down[-1] + dy) / (one + abs(dy))
