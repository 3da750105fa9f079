"""Every extractor, and what a stream needs. Nothing here imports torch until it is loaded."""

import pkgutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError, suggest
from syncap.motion.settings import FlowSettings, MotionSettings
from syncap.objects.settings import ObjectSettings
from syncap.roles.settings import RoleSettings
from syncap.streams.extractor import Extractor, TrainedExtractor, VideoExtractor
from syncap.video.settings import FrameSettings
from syncap.vlm.settings import VlmSettings


def _lazy(loader: str) -> Callable[[Any, str], Any]:
    """The function `module:name`, imported when it is called."""
    return lambda source, device: pkgutil.resolve_name(loader)(source, device)


EXTRACTORS: dict[str, Extractor] = {
    "frames": VideoExtractor(
        ("frames",),
        FrameSettings,
        _lazy("syncap.video.frames:frame_extractor"),
        lambda frames: (
            f"{Path(frames.model).name}x{frames.count}-{frames.precision}"
            + "-stored" * (not frames.square_pixels)
        ),
    ),
    "flow": VideoExtractor(
        ("rgb", "flow", "snippets"),
        FlowSettings,
        _lazy("syncap.motion.flow:flow_extractor"),
        lambda flow: f"tsn-{flow.method}",
    ),
    "motion": TrainedExtractor(
        ("motion", "actions"),
        MotionSettings,
        _lazy("syncap.motion.tsn:motion_predictor"),
        reads=("rgb", "flow", "snippets"),
        folder="tsn",
    ),
    "objects": VideoExtractor(
        ("objects", "regions", "boxes"),
        ObjectSettings,
        _lazy("syncap.objects.extract:object_extractor"),
        lambda objects: f"{objects.detector}x{objects.frames}",
    ),
    "roles": TrainedExtractor(
        ("triples",),
        RoleSettings,
        _lazy("syncap.roles.crf:triple_predictor"),
        reads=("actions", "objects"),
        folder="crf",
    ),
    "vlm": VideoExtractor(
        ("image_tokens",),
        VlmSettings,
        _lazy("syncap.vlm.image_tokens:image_token_extractor"),
        lambda vlm: f"{Path(vlm.model).name}x{vlm.frames}",
    ),
}
"""Each under the name of its section of the settings, and below those whose streams it reads."""


def extractor_of(stream: str) -> str:
    """The name of the extractor that makes a stream."""
    names = {made: name for name, extractor in EXTRACTORS.items() for made in extractor.streams}
    if stream not in names:
        raise SyncapError(f"There is no stream '{stream}'. {suggest(stream, names)}")
    return names[stream]


def extractors_for(streams: Iterable[str]) -> dict[str, Extractor]:
    """The extractors of some streams and of all that those are made from, in running order."""
    needed = set(map(extractor_of, streams))
    for name, extractor in reversed(EXTRACTORS.items()):
        if name in needed and isinstance(extractor, TrainedExtractor):
            needed.update(map(extractor_of, extractor.reads))
    return {name: extractor for name, extractor in EXTRACTORS.items() if name in needed}


def video_extractors_for(streams: Iterable[str]) -> dict[str, VideoExtractor]:
    """Those of `extractors_for` that decode videos, whose settings make a model's recipe."""
    needed = extractors_for(streams).items()
    return {name: extractor for name, extractor in needed if isinstance(extractor, VideoExtractor)}


def trained_extractors_for(streams: Iterable[str]) -> dict[str, TrainedExtractor]:
    """Those of `extractors_for` whose weights a model folder holds."""
    needed = extractors_for(streams).items()
    return {name: each for name, each in needed if isinstance(each, TrainedExtractor)}
