"""DETR from video files to the object streams."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import av
import cv2
import numpy as np
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torchvision.transforms.functional import normalize

from benchmarks.harness import Case
from syncap.objects.canvas import CanvasSampler
from syncap.objects.classes import IDS
from syncap.objects.detectors import build_detr
from syncap.objects.extract import object_extractor
from syncap.objects.settings import ObjectSettings
from syncap.video.clip import Clip

FRAME_GFLOP = 37.5
"""DETR with ResNet-50 at 512×384."""


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    videos = filter(_has_square_pixels, sorted((data / "msrvtt-900/videos").iterdir())[100:])
    paths = list(islice(videos, 2 if size == "small" else 6))
    clips = [Clip(path.stem, path) for path in paths]
    settings = ObjectSettings()
    extract = object_extractor(settings, "cpu")
    network = build_detr(settings.parts()[0].fetch()).network
    frames = len(clips) * settings.frames
    yield Case(
        f"objects, DETR at {settings.size} px",
        "frames",
        frames,
        lambda: np.stack([arrays["objects"][0][0] for _, arrays in extract(clips)]),  # type: ignore[call-overload]
        lambda: np.stack([_eager(network, extract.sampler, path) for path in paths]),
        "OpenCV and eager DETR",
        target=1.5,
        gflop=frames * FRAME_GFLOP,
        check=lambda ours, expected: f"O differs by at most {np.abs(ours - expected).max():.1e}",
    )


def _has_square_pixels(path: Path) -> bool:
    """OpenCV would read any other file in its stored proportions."""
    with av.open(path) as container:
        return container.streams.video[0].sample_aspect_ratio in (None, 0, 1)


def _eager(network: Any, sampler: CanvasSampler, path: Path) -> np.ndarray:
    """A clip's O, from the same canvases in one batch."""
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    chosen = [cv2.cvtColor(frames[i], cv2.COLOR_BGR2RGB) for i in sampler.pick(len(frames))]
    canvases = sampler.finish([sampler.shrink(frame) for frame in chosen])
    pixels, mask = torch.from_numpy(canvases).permute(0, 3, 1, 2).contiguous().split(3, 1)
    pixels = normalize(pixels / 255, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD) * mask
    with torch.inference_mode():
        logits = network(pixels, mask[:, 0].long()).logits
    return logits.softmax(2)[..., IDS].amax((0, 1)).numpy()
