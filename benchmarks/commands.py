"""The commands that need no trained model, and the same extraction and parsing through Luigi."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from benchmarks.workspace import Workspace, workspace
from syncap.cli import COMMANDS
from syncap.storage.features import FeatureFile
from syncap.storage.runs import RunRecord
from syncap.storage.tables import read_table
from syncap.video.settings import FrameSettings

EXTRACTED_CLIPS, PARSED_CLIPS = 3, 100


def cases(data: Path) -> Iterator[Case]:
    with workspace() as space:
        yield space.command("`syncap --help`", ["--help"], target_seconds=0.5)
        yield Case(
            "`syncap COMMAND --help`",
            "commands",
            len(COMMANDS),
            lambda: ", ".join(f"{name} {_start_up(space, name):.2f} s" for name in COMMANDS),
            check=lambda each, _: each,
            command=True,
        )
        for name in ("msrvtt-full", "activitynet", "msvd"):
            arguments = ["check", data / name]
            yield space.command(f"`syncap check` {name}", arguments, target_seconds=10, check=_kept)
        yield from _extraction(space, data)
        yield from _parsing(space, data)
        files = [data / "scoring" / name for name in ("results.json", "references.json")]
        outputs = len(json.loads(files[0].read_bytes()))
        yield space.command(
            "`syncap score`",
            ["score", *files, "--json"],
            outputs,
            "outputs",
            check=lambda printed, _: f"CIDEr-D {json.loads(printed)['cider']:.1f}",
        )


def _start_up(space: Workspace, command: str) -> float:
    start = time.perf_counter()
    space.syncap(command, "--help")
    return time.perf_counter() - start


def _kept(printed: str, _: None) -> str:
    *_, clips, captions = next(
        line for line in printed.splitlines() if line.startswith("all ")
    ).split()
    return f"{clips} usable clips, {captions} captions"


def _ingest(space: Workspace, data: Path, clips: int) -> None:
    folder = data / "msrvtt-900"
    dataset = {"videos": folder / "videos", "annotations": folder / "videodatainfo.json"}
    space.configure({"dataset": dataset | {"limit": clips}})
    space.luigi("Ingest")


def _extraction(space: Workspace, data: Path) -> Iterator[Case]:
    _ingest(space, data, EXTRACTED_CLIPS)
    clips = read_table(space.run / "clips.parquet").to_pydict()
    videos = [data / "msrvtt-900" / "videos" / video for video in clips["video"]]
    frames = len(videos) * FrameSettings.count
    space.syncap("features", videos[0], "--frames", 1, "-o", "frames.h5")  # Downloads and compiles.

    def agreement(*_: object) -> str:
        ours, theirs = (FeatureFile(folder / "frames.h5") for folder in (space.run, space.folder))
        gap = max(np.abs(ours.read(key)[0] - theirs.read(key)[0]).max() for key in clips["clip_id"])
        return f"differs from the command's by {gap:.1g} at most"

    arguments = ["features", *videos, "-o", "frames.h5", "--overwrite"]
    yield space.command("`syncap features`", arguments, frames, "frames")
    yield space.stage("ExtractFrames", frames, "frames", check=agreement)


def _parsing(space: Workspace, data: Path) -> Iterator[Case]:
    _ingest(space, data, PARSED_CLIPS)
    (space.folder / "one.txt").write_text("a man is cooking in a kitchen\n")
    space.syncap("parse", "one.txt")  # Downloads and compiles.
    yield space.command("`syncap parse`", ["parse", "one.txt"], 1, "caption")

    ingested = RunRecord.read(space.run).artifact("Ingest") / "captions.parquet"
    texts = read_table(ingested)["text"].to_pylist()
    (space.folder / "all.txt").write_text("\n".join(texts), encoding="utf-8")
    yield space.stage("ParseCaptions", len(texts), "captions")

    def agreement(printed: str, _: None) -> str:
        table = read_table(space.run / "captions.parquet").to_pydict()
        trees = dict(zip(texts, printed.splitlines(), strict=True))
        equal = [
            trees[text] == tree for text, tree in zip(table["text"], table["tree"], strict=True)
        ]
        return f"{np.mean(equal):.1%} of the trees equal Luigi's"

    arguments = ["parse", "all.txt"]
    yield space.command("`syncap parse`", arguments, len(texts), "captions", check=agreement)
