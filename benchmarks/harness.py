"""Timing a piece of work beside its baseline, in turns, so that both meet the same machine."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil

REFERENCE_GFLOPS = 188
"""The rate of a large fp32 matrix product on the machine that `target_rate` is stated for."""


@dataclass(frozen=True)
class Case:
    """One row of the table. A call of `ours` or of `baseline` does `amount` units of work."""

    name: str
    unit: str
    amount: float
    ours: Callable[[], Any]
    baseline: Callable[[], Any] | None = None
    baseline_name: str = ""
    target: float | None = None
    """The least ratio to the baseline."""
    target_rate: float | None = None
    """The least units a second, at `REFERENCE_GFLOPS`."""
    gflop: float | None = None
    """The arithmetic in one call of `ours`."""
    check: Callable[[Any, Any], str] | None = None
    """Says how well the two results agree."""
    baseline_amount: float | None = None
    """The baseline's work, where it is too slow to do all of `amount`."""


@dataclass(frozen=True)
class Timing:
    rate: float
    baseline_rate: float | None
    peak_gb: float
    agreement: str


def measure(case: Case, budget: float = 6, most_rounds: int = 5) -> Timing:
    """Alternate the two sides until `budget` seconds are spent, and take each side's median."""
    ours, theirs, peak = [], [], 0.0
    while len(ours) < most_rounds and sum(ours) + sum(theirs) < budget:
        with _memory() as samples:
            result = _timed(case.ours, ours)
        peak = max(peak, *samples)
        expected = _timed(case.baseline, theirs) if case.baseline else None
    return Timing(
        case.amount / statistics.median(ours),
        (case.baseline_amount or case.amount) / statistics.median(theirs) if theirs else None,
        peak / 1e9,
        case.check(result, expected) if case.check else "",
    )


def matrix_gflops(size: int = 3072) -> float:
    """This machine's limit: the best rate of a large fp32 matrix product."""
    import numpy as np

    matrix = np.random.default_rng(0).standard_normal((size, size), dtype=np.float32)
    seconds: list[float] = []
    for _ in range(4):
        _timed(lambda: matrix @ matrix, seconds)
    return 2 * size**3 / min(seconds) / 1e9


def _timed(work: Callable[[], Any], seconds: list[float]) -> Any:
    start = time.perf_counter()
    result = work()
    seconds.append(time.perf_counter() - start)
    return result


@contextmanager
def _memory() -> Iterator[list[int]]:
    """Sample the resident bytes of this process and its children."""
    samples, stop, process = [0], threading.Event(), psutil.Process()

    def watch() -> None:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                samples.append(sum(member.memory_info().rss for member in family))
            if stop.wait(0.25):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        stop.set()
        watcher.join()
