"""The table of docs/performance.md. A run rewrites only the rows of its own suite."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import REFERENCE_GFLOPS, Case, Timing
from syncap.storage.atomic import atomic

START, END = "<!-- `make bench` writes this table -->", "<!-- end of the table -->"
_COLUMNS = (
    *("work", "size", "rate", "baseline", "ratio", "target"),
    *("of the limit", "peak GB", "agreement"),
)
_HEADING = re.compile(r"\| \*\*(\w+)\*\*")


def heading(suite: str, limit: float, cores: int) -> str:
    """The row above a suite's own, with the limit that was measured for them."""
    return _line([f"**{suite}** (limit {limit:.0f} GFLOP/s, cores: {cores})"])


def row(case: Case, timing: Timing, limit: float) -> str:
    """`limit` is the machine's rate for a large fp32 matrix product, in GFLOP/s."""
    seconds, baseline = case.amount / timing.rate, timing.baseline_rate
    rates = [f"{_figure(seconds)} s"] if case.command or case.target_seconds else []
    if case.amount != 1 or not rates:
        rates.append(f"{_figure(timing.rate)}/s")
    return _line(
        [
            case.name,
            f"{case.amount:,.0f} {case.unit}",
            ", ".join(rates),
            f"{case.baseline_name}: {_figure(baseline)}/s" if baseline else "",
            f"{_figure(timing.rate / baseline)}×" if baseline else "",
            _targets(case, timing, limit),
            f"{case.gflop / seconds / limit:.0%}" if case.gflop else "",
            f"{timing.peak_gb:.2f}",
            timing.agreement,
        ]
    )


def write_rows(page: Path, suite: str, rows: Sequence[str], order: Sequence[str]) -> None:
    """Put `rows`, which start with a `heading`, in place of the suite's. Suites keep `order`."""
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    table, end, after = rest.partition(END)
    if not end:
        raise SystemExit(f"{page} has no place for the table. Add the lines {START} and {END}.")
    suites: dict[str, list[str]] = {}
    own: list[str] = []
    for line in filter(None, table.splitlines()):
        if found := _HEADING.match(line):
            own = suites[found[1]] = []
        own.append(line)
    suites[suite] = list(rows)
    lines = [_line(_COLUMNS), _line(["---"] * len(_COLUMNS))]
    lines += [line for name in order for line in suites.get(name, [])]
    with atomic(page) as draft:
        draft.write_text("\n".join([before + START, "", *lines, "", END + after]), encoding="utf-8")


def _targets(case: Case, timing: Timing, limit: float) -> str:
    met = {}
    if case.target and timing.baseline_rate:
        met[f"{case.target:g}×"] = timing.rate >= case.target * timing.baseline_rate
    if case.target_rate:
        scaled = case.target_rate * limit / REFERENCE_GFLOPS
        met[f"{_figure(scaled)}/s"] = timing.rate >= scaled
    if case.target_seconds:
        met[f"under {case.target_seconds:.3g} s"] = case.amount / timing.rate < case.target_seconds
    if case.target_gb:
        met[f"under {case.target_gb:g} GB"] = timing.peak_gb < case.target_gb
    return "; ".join(f"{goal}: {'met' if ok else '**missed**'}" for goal, ok in met.items())


def _figure(value: float) -> str:
    """Three significant digits, with no exponent for a large value."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def _line(cells: Sequence[str]) -> str:
    padded = [*cells, *[""] * (len(_COLUMNS) - len(cells))]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in padded) + " |"
