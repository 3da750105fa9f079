"""Appearance features: evenly spaced frames through a pretrained image network."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from syncap.compute import resolve_device, thread_count
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.runtime import Graph, Network, load_network
from syncap.storage.features import Arrays, padded
from syncap.storage.rejects import Reject
from syncap.video.batching import through_network
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.decoding import decode_clips
from syncap.video.settings import FrameSettings

if TYPE_CHECKING:
    from torch import nn

STREAM = "frames"
_CORES_PER_DECODER = 8
"""On a CPU, the network is so much slower than decoding that one decoder feeds this many cores."""


class FrameExtractor:
    """Gives each clip its `frames` stream, (count, features) float32."""

    def __init__(self, settings: FrameSettings, device: str) -> None:
        (part,) = settings.parts()
        folder = part.fetch()
        device = resolve_device(device)
        self.settings = settings
        self.crops = _crops(folder / "config.json", settings)
        graph = Graph(
            STREAM,
            [folder / file for file in part.files],
            partial(_backbone, folder),
            (self.crops.height, self.crops.width, 3),
            "uint8",
        )
        self.network: Network
        if settings.precision == "int8" and device == "cpu":
            from syncap.video.int8 import int8_network

            self.network = int8_network(graph, self.crops)
        else:
            if settings.precision == "int8":
                log.info("int8 only speeds up a CPU, so %s computes the exact features", device)
            self.network = load_network(graph, device)
        share = _CORES_PER_DECODER if device == "cpu" else 1
        self._workers = max(1, thread_count() // share)

    def __call__(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, Arrays | Reject]]:
        count, timeout = self.settings.count, self.settings.timeout
        decoded = decode_clips(clips, self.crops, timeout=timeout, workers=self._workers)
        return through_network(self.network, decoded, lambda rows: {STREAM: padded(rows, count)})


frame_extractor = cache(FrameExtractor)


def _backbone(folder: Path) -> nn.Module:
    from syncap.video.backbone import Backbone

    return Backbone(folder)


def _crops(path: Path, settings: FrameSettings) -> CentreCrops:
    """The crops that a timm model's configuration asks for."""
    try:
        config = json.loads(path.read_bytes())
        config = config.get("pretrained_cfg", config)
        channels, height, width = config["input_size"]
    except (ValueError, KeyError) as error:
        raise SyncapError(
            f"{path} is not a timm model's configuration. Change [frames] model."
        ) from error
    mode = config.get("crop_mode", "center")
    if channels != 3 or mode not in ("center", "squash"):
        raise SyncapError(
            f"{path} asks for {channels} channels and the crop mode '{mode}'. Change "
            "[frames] model to one for RGB images with the mode 'center' or 'squash'."
        )
    crop_pct, interpolation = config.get("crop_pct", 0.875), config.get("interpolation", "bicubic")
    squash, stored = mode == "squash", not settings.square_pixels
    return CentreCrops(settings.count, height, width, crop_pct, interpolation, squash, stored)
