"""Per-clip statistics, and the bootstrap over clips that turns them into intervals and tests."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from syncap.metrics.registry import METRICS, SIGNIFICANCE

_CELLS_AT_ONCE = 1 << 21


def ratio(sums: np.ndarray) -> np.ndarray:
    """A mean, from its total and its count: (..., 2) → (...). A count of 0 gives NaN."""
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)


def gain(sums: np.ndarray) -> np.ndarray:
    """One mean less another: (..., 4) → (...)."""
    return ratio(sums[..., :2]) - ratio(sums[..., 2:])


@dataclass(frozen=True)
class Statistic:
    """A metric as numbers that add up over clips, and the formula that makes their sum a score."""

    per_clip: np.ndarray
    """(clips, k)."""
    formula: Callable[[np.ndarray], np.ndarray] = ratio
    """(..., k) → (...)."""

    @classmethod
    def mean(cls, scores: np.ndarray) -> Statistic:
        """The mean of the clips' scores that are not NaN."""
        return cls(np.column_stack([np.nan_to_num(scores), ~np.isnan(scores)]))

    def value(self) -> float:
        return float(self.formula(self.per_clip.sum(axis=0)))

    def __sub__(self, other: Statistic) -> Statistic:
        """The paired difference: both sides always see the same resampled clips."""
        k = self.per_clip.shape[1]
        return Statistic(
            np.hstack([self.per_clip, other.per_clip]),
            lambda sums: self.formula(sums[..., :k]) - other.formula(sums[..., k:]),
        )


@dataclass(frozen=True)
class Estimate:
    """A score. With a single clip there is nothing to resample, and the rest is None."""

    value: float
    interval: tuple[float, float] | None = None
    """It holds 95% of the resampled scores."""
    p_value: float | None = None
    """Of a paired difference: two-sided, for the hypothesis that it is 0."""

    @property
    def sure(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE


def summarise(value: float, scores: np.ndarray, clips: int) -> Estimate:
    """A score, with the central 95% of its resampled `scores`."""
    scores = scores[np.isfinite(scores)]
    if clips < 2 or not len(scores):
        return Estimate(value)
    low, high = np.percentile(scores, [2.5, 97.5]).tolist()
    return Estimate(value, (low, high))


def summarise_difference(metric: str, value: float, scores: np.ndarray, clips: int) -> Estimate:
    """A paired difference, with its p-value. The interval holds the values that the test keeps."""
    distances = np.sort(abs(scores[np.isfinite(scores)] - value)) + 1e-9
    if clips < 2 or not len(distances):
        return Estimate(value)
    p_value = (1 + int(np.count_nonzero(distances >= abs(value)))) / (1 + len(distances))
    rank = int((1 - SIGNIFICANCE) * (1 + len(distances)))
    radius = distances.item(min(rank, len(distances) - 1))
    # The bootstrap is too bold on a handful of clips: this is the chance that they all agree.
    least = 2.0 ** (1 - clips)
    if round(value, METRICS[metric].digits) == 0:  # Two BLEUs of 0 differ by their smoothing.
        least = 1.0
    return Estimate(value, (value - radius, value + radius), max(p_value, least))


def estimate(statistics: Mapping[str, Statistic], resamples: int, seed: int) -> dict[str, Estimate]:
    return {
        name: summarise(statistics[name].value(), scores, len(statistics[name].per_clip))
        for name, scores in resample(statistics, resamples, seed).items()
    }


def estimate_differences(
    paired: Mapping[str, Statistic], resamples: int, seed: int
) -> dict[str, Estimate]:
    return {
        name: summarise_difference(name, paired[name].value(), scores, len(paired[name].per_clip))
        for name, scores in resample(paired, resamples, seed).items()
    }


def as_json(found: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    """The `scores` and `intervals` of a scores.json."""
    return {
        "scores": {name: score.value for name, score in found.items()},
        "intervals": {name: score.interval for name, score in found.items() if score.interval},
    }


def resample(statistics: Mapping[str, Statistic], count: int, seed: int) -> dict[str, np.ndarray]:
    """(count,) scores for each statistic, on clips drawn with replacement, alike for all."""
    if not statistics:
        return {}
    columns = np.hstack([statistic.per_clip for statistic in statistics.values()])
    clips, random = len(columns), np.random.default_rng(seed)
    step, blocks = max(_CELLS_AT_ONCE // clips, 1), []
    for start in range(0, count, step):
        draws = random.integers(clips, size=(min(step, count - start), clips))
        blocks.append(np.array([np.bincount(row, minlength=clips) for row in draws]) @ columns)
    edges = np.cumsum([statistic.per_clip.shape[1] for statistic in statistics.values()])
    sums = dict(zip(statistics, np.split(np.vstack(blocks), edges[:-1], axis=1), strict=True))
    return {name: statistic.formula(sums[name]) for name, statistic in statistics.items()}
