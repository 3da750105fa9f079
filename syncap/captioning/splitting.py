"""Which parts of a video get a caption: the whole, given times, its scenes, or equal lengths."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

from syncap.corpora.times import seconds
from syncap.errors import SyncapError

type Time = float | str | None
"""Seconds, or a clock time such as `1:23.5`."""
type Span = tuple[float | None, float | None]

SHORTEST_SCENE, LONGEST_SCENE = 0.5, 30.0
SHORTEST_PART = 0.1


@dataclass(frozen=True)
class Splitting:
    """The stretches of each video that are wanted, and how each is divided."""

    spans: tuple[Span, ...] = ((None, None),)
    split: Literal["scenes"] | float | None = None

    @classmethod
    def of(cls, starts: Sequence[Time] = (), ends: Sequence[Time] = (), split: Time = None) -> Self:
        """From what a user typed. A lone start or end needs no partner."""
        starts, ends = starts or [None], ends or [None]
        if len(starts) != len(ends):
            raise SyncapError("For several parts, give each --start its own --end.")
        spans = dict.fromkeys(zip(map(_seconds, starts), map(_seconds, ends), strict=True))
        for start, end in spans:
            if not 0 <= (start or 0) < (math.inf if end is None else end):
                until = "the end" if end is None else f"{end} s"
                raise SyncapError(
                    f"From {start or 0} s to {until} is no time range. Mend the times."
                )
        return cls(tuple(spans), _read_split(split))

    def parts(self, duration: float, cuts: Sequence[float]) -> list[Span]:
        """The spans of a video, divided. `cuts` come clearest first."""
        parts: list[Span] = []
        for start, end in self.spans:
            first, last = start or 0.0, min(end or math.inf, duration)
            if last - first < 0.001:  # The decoder then says that it lies outside the video.
                parts.append((start, end))
                continue
            if isinstance(self.split, float):
                edges = _every(self.split, first, last)
            else:
                edges = _scenes(cuts, first, last)
            # Rounded down, a cut keeps its shot's first frame.
            parts += pairwise(math.floor(edge * 1000 + 1e-3) / 1000 for edge in edges)
        return list(dict.fromkeys(parts))


def _every(length: float, first: float, last: float) -> list[float]:
    """Edges `length` apart. A mere sliver at the end joins the part before it."""
    count = math.ceil((last - first - min(length / 2, SHORTEST_SCENE)) / length)
    return [first, *(first + index * length for index in range(1, count)), last]


def _scenes(cuts: Sequence[float], first: float, last: float) -> list[float]:
    """Edges at the cuts. A short shot loses its less clear cut, and a long one is divided."""
    edges = [first, last]
    for cut in cuts:
        at = bisect(edges, cut)
        if first < cut < last and min(cut - edges[at - 1], edges[at] - cut) >= SHORTEST_SCENE:
            edges.insert(at, cut)
    divided = [first]
    for start, end in pairwise(edges):
        count = math.ceil((end - start) / LONGEST_SCENE)
        divided += [start + (end - start) * index / count for index in range(1, count + 1)]
    return divided


def _seconds(time: Time) -> float | None:
    try:
        return seconds(time.strip()) if isinstance(time, str) else time and float(time)
    except ValueError as error:
        raise SyncapError(str(error)) from None


def _read_split(typed: Time) -> Literal["scenes"] | float | None:
    if typed is None:
        return None
    if str(typed).lower() in ("scenes", "scene"):
        return "scenes"
    try:
        length = _seconds(typed) or 0
    except SyncapError:
        length = 0
    if not length >= SHORTEST_PART:
        raise SyncapError(
            f"Can't split by '{typed}'. Write scenes, or a number of seconds from {SHORTEST_PART}."
        )
    return length
