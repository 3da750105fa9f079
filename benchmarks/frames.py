"""Video files to an HDF5 file of frame features, beside OpenCV and an eager timm loop."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cv2
import h5py
import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.harness import Case
from syncap.storage.features import FeatureFile
from syncap.video.clip import Clip
from syncap.video.frames import frame_extractor
from syncap.video.int8 import cosines
from syncap.video.sampling import evenly
from syncap.video.settings import FrameSettings
from syncap.video.shards import write_shard


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    number, count = 2, 8 if size == "small" else 30
    videos = sorted((data / "msvd" / "videos").iterdir())[-number:]
    folder = FrameSettings().parts()[0].fetch()
    model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model)
    with torch.no_grad(), FlopCounterMode(display=False) as flops:
        model(torch.zeros(1, *config["input_size"]))
    for precision, target, cosine in (("exact", 1.7, 0.9999), ("int8", 3.2, 0.995)):
        settings = FrameSettings(count=count, precision=precision)
        frame_extractor(settings, "cpu")
        yield Case(
            f"frames, {precision}",
            "frames",
            number * count,
            partial(_ours, videos, settings),
            partial(_eager, videos, count, model, timm.data.create_transform(**config)),
            "OpenCV and eager timm",
            target=target,
            gflop=number * count * flops.get_total_flops() / 1e9 if precision == "exact" else None,
            check=partial(_agreement, cosine),
        )


def _ours(videos: Sequence[Path], settings: FrameSettings) -> np.ndarray:
    clips = [Clip(video.stem, video) for video in videos]
    with tempfile.TemporaryDirectory() as out:
        write_shard(partial(frame_extractor, settings, "cpu"), clips, [], Path(out))
        file = FeatureFile(Path(out, "frames.h5"))
        return np.concatenate([file.read(clip.key)[0] for clip in clips])


def _eager(videos: Sequence[Path], count: int, model: Any, transform: Any) -> np.ndarray:
    with tempfile.TemporaryDirectory() as out, h5py.File(Path(out, "frames.h5"), "w") as file:
        for video in videos:
            capture, frames = cv2.VideoCapture(str(video)), []
            while (frame := capture.read()[1]) is not None:
                frames.append(frame)
            images = [
                cv2.cvtColor(frames[i], cv2.COLOR_BGR2RGB) for i in evenly(len(frames), count)
            ]
            batch = torch.stack([transform(Image.fromarray(image)) for image in images])
            with torch.inference_mode():
                file[video.stem] = model(batch).numpy()
        return np.concatenate([file[video.stem][()] for video in videos])


def _agreement(target: float, ours: np.ndarray, eager: np.ndarray) -> str:
    found = cosines(ours, eager)
    verdict = f"{target}: {'met' if found.mean() >= target else '**missed**'}"
    return f"cosine: mean {found.mean():.5f} ({verdict}), least {found.min():.5f}"
