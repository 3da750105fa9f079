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
    corpus = msrvtt(data)
    count, copies = len(corpus.captions), 1 if size == "small" else 10
    if size == "small":
        yield Case("ingest, MSR-VTT's files", "captions", count, partial(msrvtt, data))
    with tempfile.TemporaryDirectory() as folder:
        settings = repeated(corpus, copies, Path(folder), data / "exemplars.txt")
        name = f"ingest, a CSV of {copies * len(corpus.clips):,} clips"
        yield Case(name, "captions", copies * count, partial(ingest, settings))


def msrvtt(data: Path) -> Corpus:
    return ingest(DatasetSettings(annotations=(data / "msrvtt-full",)), lambda clip_id: True)


def repeated(corpus: Corpus, copies: int, folder: Path, exemplars: Path) -> DatasetSettings:
    """`corpus` repeated under new names, with no splits, and a tiny stand-in for each video."""
    rows, videos = corpus.captions.to_pydict(), folder / "videos"
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["video", "caption"])
        for copy in range(copies):
            names = (f"{copy}/{clip_id}" for clip_id in rows["clip_id"])
            writer.writerows(zip(names, rows["text"], strict=True))
            (videos / str(copy)).mkdir(parents=True)
            for clip_id in corpus.clips["clip_id"].to_pylist():
                (videos / str(copy) / f"{clip_id}.mp4").write_text(f"{copy}/{clip_id}")
    return DatasetSettings((videos,), (folder / "captions.csv",), (exemplars,))
