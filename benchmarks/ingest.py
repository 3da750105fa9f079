"""Ingest at MSR-VTT's size and at ten times that: equal rates mean linear growth."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from benchmarks.harness import Case
from syncap.corpora.ingest import Corpus, ingest
from syncap.corpora.settings import DatasetSettings


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    official = DatasetSettings(annotations=(data / "msrvtt-full",))
    corpus = _ingest(official)
    yield Case(
        "ingest, MSR-VTT's files", "captions", len(corpus.captions), partial(_ingest, official)
    )
    for copies in (1,) if size == "small" else (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            settings = _table(corpus, copies, Path(folder), data / "exemplars.txt")
            name = f"ingest, a CSV of {copies * len(corpus.clips):,} clips"
            yield Case(name, "captions", copies * len(corpus.captions), partial(ingest, settings))


def _ingest(settings: DatasetSettings) -> Corpus:
    return ingest(settings, lambda clip_id: True)


def _table(corpus: Corpus, copies: int, folder: Path, exemplars: Path) -> DatasetSettings:
    """`corpus` repeated under new names, with no splits, and an empty file for each video."""
    rows = corpus.captions.to_pydict()
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["video", "caption"])
        for copy in range(copies):
            names = (f"{copy}/{clip_id}" for clip_id in rows["clip_id"])
            writer.writerows(zip(names, rows["text"], strict=True))
            (folder / str(copy)).mkdir()
            for clip_id in corpus.clips["clip_id"].to_pylist():
                (folder / str(copy) / f"{clip_id}.mp4").touch()
    return DatasetSettings((folder,), (folder / "captions.csv",), (exemplars,))
