"""Timing a piece of work beside its baseline, in turns, so that both meet the same machine."""

import ctypes
import gc
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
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
    target_seconds: float | None = None
    """The most time for one call of `ours`, on any machine."""
    target_gb: float | None = None
    command: bool = False
    """`ours` only starts programs, so the memory of this process is none of its cost."""
    rounds: int = 5
    """The most calls of each side."""


@dataclass(frozen=True)
class Timing:
    rate: float
    baseline_rate: float | None
    peak_gb: float
    agreement: str


def measure(case: Case, budget: float = 20) -> Timing:
    """Alternate the two sides until `budget` seconds are spent, and take each side's median.

    Memory is that of the first call of `ours`, before the baseline has run.
    """
    ours: list[float] = []
    theirs: list[float] = []
    _release_memory()
    with _memory(own=not case.command) as samples:
        result = _timed(case.ours, ours)
    while True:
        expected = _timed(case.baseline, theirs) if case.baseline else None
        if len(ours) == case.rounds or sum(ours) + sum(theirs) >= budget:
            break
        result = _timed(case.ours, ours)
    return Timing(
        case.amount / statistics.median(ours),
        (case.baseline_amount or case.amount) / statistics.median(theirs) if theirs else None,
        max(samples) / 1e9,
        case.check(result, expected) if case.check else "",
    )


def matrix_gflops(size: int = 3072) -> float:
    """This machine's limit: the best rate of a large fp32 matrix product, by MKL or oneDNN."""
    import torch

    matrix = torch.randn(size, size)
    seconds: list[float] = []
    forms = [matrix, matrix.to_mkldnn()] if torch.backends.mkldnn.is_available() else [matrix]
    for inputs in forms * 2:
        _timed(partial(torch.nn.functional.linear, inputs, matrix), seconds)
    return 2 * size**3 / min(seconds) / 1e9


def _timed(work: Callable[[], Any], seconds: list[float]) -> Any:
    start = time.perf_counter()
    result = work()
    seconds.append(time.perf_counter() - start)
    return result


def _release_memory() -> None:
    """Give back what earlier cases and their baselines have freed, which glibc would keep."""
    gc.collect()
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def _memory(own: bool) -> Iterator[list[int]]:
    """Sample the resident bytes of this process's children, with its `own` if wanted."""
    samples, stop, process = [0], threading.Event(), psutil.Process()

    def watch() -> None:
        while True:
            children = sum(map(_child_bytes, process.children(recursive=True)))
            samples.append(children + (process.memory_info().rss if own else 0))
            if stop.wait(0.1 if len(samples) > 20 else 0.02):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        stop.set()
        watcher.join()


def _child_bytes(child: psutil.Process) -> int:
    """Until a new process has started its own program, it shows its parent's memory."""
    with suppress(psutil.NoSuchProcess):
        if child.cmdline() != psutil.Process(child.ppid()).cmdline():
            return child.memory_info().rss
    return 0
