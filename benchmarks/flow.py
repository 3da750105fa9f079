"""Warped flow from video files to snippets, and TSN on the demo's rendered clips."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import pyarrow as pa

from benchmarks.harness import Case
from syncap.demo.render import demo_scenes, render_demo
from syncap.motion.flow import SOLVERS, SnippetSampler, flow_extractor
from syncap.motion.settings import FlowSettings, MotionSettings
from syncap.motion.snippets import FLOWS, Snippets, displacements, quantise
from syncap.motion.train import train_motion
from syncap.storage.tables import write_table
from syncap.video.clip import Clip
from syncap.video.shards import write_shard


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    """The baseline is so slow that it does only the middle snippet of the first clips."""
    paths = sorted((data / "msvd/videos").iterdir())[8:]
    clips = [Clip(path.stem, path) for path in paths[: 2 if size == "small" else 6]]
    compared = clips[: 1 if size == "small" else 2]
    SOLVERS["tvl1"](*np.zeros((2, 64, 64), np.uint8))
    for method, snippets, target in (("tvl1", 1, 2.5), ("dis", 3, 50)):
        settings = FlowSettings(method, snippets=snippets, stored_size=256)  # type: ignore[arg-type]
        yield Case(
            f"warped flow, {method}",
            "pairs",
            len(clips) * settings.segments * snippets * FLOWS,
            lambda settings=settings: list(flow_extractor(settings)(clips)),  # type: ignore[misc]
            lambda: [_two_pass_snippet(clip.path) for clip in compared],
            "two-pass OpenCV TV-L1",
            target,
            check=_agreement,
            baseline_amount=len(compared) * FLOWS,
        )
    if size == "large":
        with tempfile.TemporaryDirectory() as folder:
            yield _rendered_motion(Path(folder))


def _two_pass_snippet(path: Path) -> np.ndarray:
    """The quantised fields (10, H, W) of a clip's middle snippet."""
    capture, sampler = cv2.VideoCapture(str(path)), SnippetSampler(FlowSettings("tvl1", 1, 1))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    run = [sampler.shrink(frames[index]) for index in sampler.pick(len(frames))]
    greys = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in run]
    flows = [_two_pass(first, second) for first, second in pairwise(greys)]
    return quantise(np.concatenate(flows, axis=2).transpose(2, 0, 1))


def _two_pass(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """TSN's recipe, without SURF: a first flow gives the matches for the homography."""
    solver = cv2.optflow.DualTVL1OpticalFlow_create()  # type: ignore[attr-defined]
    flow = solver.calc(first, second, None)
    corners = cv2.goodFeaturesToTrack(first, 1000, 0.001, 3).reshape(-1, 2)
    x, y = corners.astype(int).T
    homography, inliers = cv2.findHomography(corners + flow[y, x], corners, cv2.RANSAC, 1)
    if homography is not None and inliers.sum() > 25:
        size = first.shape[::-1]
        second = cv2.warpPerspective(second, homography, size, borderMode=cv2.BORDER_REPLICATE)
    return solver.calc(first, second, None)


def _agreement(ours: list[Any], expected: list[np.ndarray]) -> str:
    gaps = []
    for (_, arrays), fields in zip(ours, expected, strict=False):
        snippets = Snippets(arrays)
        gap = displacements(snippets.flow(snippets.rows()[1, 0])) - displacements(fields)
        gaps.append(np.hypot(gap[::2], gap[1::2]).mean())
    return f"{np.mean(gaps):.2f} px apart, as stored"


def _rendered_motion(folder: Path) -> Case:
    render_demo(folder)
    scenes = demo_scenes()
    rows = [
        {"clip_id": clip_id, "split": split, "label": scene.motion, "weight": 1.0}
        for clip_id, (split, scene) in scenes.items()
    ]
    write_table(pa.Table.from_pylist(rows), folder / "motions.parquet")
    clips = [Clip(path.stem, path) for path in sorted((folder / "videos").iterdir())]
    flow = FlowSettings(snippets=1, size=192, stored_size=64)
    write_shard(partial(flow_extractor, flow), clips, [], folder / "flow")
    settings = MotionSettings(crop=64, epochs=4, batch_size=8, learning_rate=3e-4)

    def train() -> str:
        out = Path(tempfile.mkdtemp(dir=folder))
        train_motion(folder / "motions.parquet", folder / "flow", settings, "cpu", out, out)
        test = json.loads((out / "quality.json").read_bytes())["test"]
        return ", ".join(f"{name} {scores['accuracy']:.0%}" for name, scores in test.items())

    seen = settings.epochs * sum(split == "train" for split, _ in scenes.values())
    return Case(
        "TSN training, ResNet-18 at 64 px", "clips", seen, train, check=lambda ours, _: ours
    )
