"""Every extractor, and what a stream needs. Nothing here imports torch until it is loaded."""

from collections.abc import Iterable
from pathlib import Path

from syncap.errors import SyncapError, suggest
from syncap.motion.settings import FlowSettings, MotionSettings
from syncap.objects.settings import ObjectSettings
from syncap.roles.settings import RoleSettings
from syncap.streams.extractor import Extract, Extractor, Predict, TrainedExtractor, VideoExtractor
from syncap.video.settings import FrameSettings
from syncap.vlm.settings import VlmSettings


def _frames(settings: FrameSettings, device: str) -> Extract:
    from syncap.video.frames import frame_extractor

    return frame_extractor(settings, device)


def _flow(settings: FlowSettings, device: str) -> Extract:
    from syncap.motion.flow import flow_extractor

    return flow_extractor(settings)


def _objects(settings: ObjectSettings, device: str) -> Extract:
    from syncap.objects.extract import object_extractor

    return object_extractor(settings, device)


def _image_tokens(settings: VlmSettings, device: str) -> Extract:
    from syncap.vlm.image_tokens import image_token_extractor

    return image_token_extractor(settings, device)


def _tsn(folder: Path, device: str) -> Predict:
    from syncap.motion.tsn import Tsn

    return Tsn.load(folder, device).predict


def _crf(folder: Path, device: str) -> Predict:
    from syncap.roles.crf import Crf

    return Crf.load(folder).predict


EXTRACTORS: dict[str, Extractor] = {
    "frames": VideoExtractor(
        ("frames",),
        FrameSettings,
        _frames,
        lambda frames: (
            f"{Path(frames.model).name}x{frames.count}-{frames.precision}"
            + "-stored" * (not frames.square_pixels)
        ),
    ),
    "flow": VideoExtractor(
        ("rgb", "flow", "snippets"), FlowSettings, _flow, lambda flow: f"tsn-{flow.method}"
    ),
    "motion": TrainedExtractor(
        ("motion", "actions"), MotionSettings, _tsn, reads=("rgb", "flow", "snippets"), folder="tsn"
    ),
    "objects": VideoExtractor(
        ("objects", "regions", "boxes"),
        ObjectSettings,
        _objects,
        lambda objects: f"{objects.detector}x{objects.frames}",
    ),
    "roles": TrainedExtractor(
        ("triples",), RoleSettings, _crf, reads=("actions", "objects"), folder="crf"
    ),
    "vlm": VideoExtractor(
        ("image_tokens",),
        VlmSettings,
        _image_tokens,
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
