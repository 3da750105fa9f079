"""Charts as numbers. The page's template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Point = tuple[float, float]
_MOST_POINTS = 200


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]
    radii: Sequence[float] = ()
    """One for each point makes it a scatter; none, a line."""
    chosen: Point | None = None
    """A point to ring."""


@dataclass(frozen=True)
class Axis:
    """Round ticks that span some values."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Sequence[float]) -> Axis:
        low, high = min(values), max(values)
        if high - low <= 1e-6 * max(abs(high), 1):
            low, high = low - 1, high + 1
        unit = 10 ** math.floor(math.log10((high - low) / 5))
        step = next(size * unit for size in (1, 2, 5, 10) if (high - low) / (size * unit) <= 5.001)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([number * step for number in range(first, last + 1)])

    def place(self, value: float, start: float, end: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 1)


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    series: Sequence[Series]

    @cached_property
    def axes(self) -> list[Axis]:
        points = [point for one in self.series for point in one.points]
        return [Axis.over(values) for values in zip(*points, strict=True)]

    @property
    def legend(self) -> list[str]:
        """The series' labels. A lone series needs one only if it names a system, in brackets."""
        labels = [one.label for one in self.series]
        return labels if len(labels) > 1 or labels[0].endswith(")") else []


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    charts: Sequence[Chart]
    notes: Sequence[str] = ()
    folded: bool = False


def charted(title: str, x_label: str, series: Sequence[Series]) -> list[Chart]:
    """A chart of the series that have points, or no chart."""
    drawn = [one for one in series if one.points]
    return [Chart(title, x_label, drawn)] if drawn else []


def thinned(points: Sequence[Point]) -> list[Point]:
    """A long line as the means of its stretches."""
    if len(points) <= _MOST_POINTS:
        return list(points)
    return [tuple(part.mean(0).tolist()) for part in np.array_split(points, _MOST_POINTS)]
