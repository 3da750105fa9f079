"""Opening and searching, in Chromium, a report of as many outputs as MSR-VTT's test split gives."""

import gzip
import json
import random
import shutil
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Case
from syncap.metrics.evaluate import evaluate
from syncap.metrics.settings import MetricSettings
from syncap.report.build import build_report
from syncap.storage.runs import RunRecord
from syncap.storage.tables import write_table
from syncap.syntax.tokens import tokenize
from syncap.words.settings import WordSettings

_READY = "#cases[aria-busy=false]"


def cases(data: Path) -> Iterator[Case]:
    with TemporaryDirectory() as root, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        run, outputs = _evaluated(data, Path(root))
        for count in (1, 6):
            for number in range(count):
                run.systems[f"s{number}"] = run.systems["s0"]
                run.settings[f"system.s{number}"] = {"base": "scvc"}
            build_report(run, {}, run.folder)
            yield from _timings(page, run.folder / "report.html", f"{count} × {outputs:,} outputs")


def _timings(page: Page, report: Path, size: str) -> Iterator[Case]:
    queries = cycle(["a man is", "guitar", "e", "no such words"])

    def load() -> None:
        page.goto(report.as_uri())
        page.wait_for_selector(_READY)

    def search() -> None:
        page.fill("#search", next(queries))
        page.wait_for_selector(_READY)

    yield Case(f"Opening a report of {size}", "pages", 1, load, target_seconds=3, command=True)
    page.select_option("#order", "ted falling")
    yield Case(f"Searching {size}", "searches", 1, search, target_seconds=0.3, command=True)


def _evaluated(data: Path, root: Path) -> tuple[RunRecord, int]:
    """A run whose outputs are the references, each with another of them as its exemplar."""
    with gzip.open(data / "msrvtt-full" / "test_videodatainfo.json.gz") as file:
        sentences = json.load(file)["sentences"]
    clips, texts = ([row[key] for row in sentences] for key in ("video_id", "caption"))
    steps = [
        {"stage": stage, "label": "", "fingerprint": stage, "settings": {}, "inputs": {}}
        for stage in ("ParseCaptions", "ParseExemplars", "PackageModel", "ParseOutputs", "Evaluate")
    ]
    steps[2]["settings"] = {"[system] code": "Benchmark"}
    roles = {"model": "PackageModel", "parse": "ParseOutputs", "evaluate": "Evaluate"}
    dataset = {"totals": {}, "kept": {}, "notes": []}
    settings = {"run": {"name": "benchmark", "paper": None}}
    run = RunRecord(root / "runs" / "benchmark", settings, False, dataset, steps, {"s0": roles})
    captions, exemplars, _, outputs, out = map(run.path, steps)
    rows = {"clip_id": clips, "text": texts, "caption": texts, "shuffled": texts[::-1]}
    rows |= {"exemplar": random.Random(0).sample(texts, len(texts)), "split": ["test"] * len(texts)}
    rows |= {"tree": list(map(_tree, texts)), "pos": [["NN"]] * len(texts)}
    files = [
        outputs / "outputs.parquet",
        captions / "captions.parquet",
        exemplars / "exemplars.parquet",
    ]
    for path in files:
        write_table(pa.table(rows), path)
    metrics = MetricSettings(meteor="no", fluency_sample=0)
    out.mkdir(parents=True)
    evaluate(
        *files,
        settings=metrics,
        words=WordSettings(),
        signature={},
        test_clips=len(set(clips)),
        device="cpu",
        out=out,
    )
    return run, len(texts)


def _tree(text: str) -> str:
    """A right-branching stand-in, about as large as a parse."""
    words = tokenize(text)
    return (
        "(ROOT " + "".join(f"(NP (T{len(word)} {word}) " for word in words) + ")" * len(words) + ")"
    )
