"""`make bench`: run each benchmark in a process of its own, and write the table of the docs."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import matrix_gflops
from benchmarks.suites import DEFAULT, SUITES, run
from benchmarks.table import heading, write_rows
from syncap.compute import thread_count

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", help=f"some of {', '.join(SUITES)} (default: all but scale)"
    )
    suites = parser.parse_args().suites or DEFAULT
    if unknown := set(suites) - set(SUITES):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    if not (data := os.environ.get("SYNCAP_TEST_DATA")):
        sys.exit("Set SYNCAP_TEST_DATA to the folder of public data: see docs/performance.md.")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The limit and the targets are the CPU's.
    for suite in suites:
        limit = matrix_gflops()  # Again for each suite, since it can drift.
        print(title := heading(suite, limit, thread_count()), flush=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows = process.submit(run, suite, Path(data).resolve(), limit).result()
        write_rows(PAGE, suite, [title, *rows], SUITES)


if __name__ == "__main__":
    main()
