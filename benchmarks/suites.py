"""The suites, in the table's order. Each is a module of this package with a function `cases`."""

import importlib
from pathlib import Path

from benchmarks.harness import measure
from benchmarks.table import row

STAGES = (
    *("frames", "sampling", "flow", "objects", "parser"),
    *("scvc", "ted", "coco", "fluency", "ingest"),
)
"""The suites that have a small and a large input."""
DEFAULT = (*STAGES, "vlm", "systems", "report", "commands", "demo")
SUITES = (*DEFAULT, "collection", "scale")


def run(suite: str, data: Path, limit: float) -> list[str]:
    cases, rows = importlib.import_module(f"benchmarks.{suite}").cases, []
    for group in [cases(data, "small"), cases(data, "large")] if suite in STAGES else [cases(data)]:
        for case in group:
            rows.append(row(case, measure(case), limit))
            print(rows[-1], flush=True)
    return rows
