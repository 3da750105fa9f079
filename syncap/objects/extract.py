"""The object stage (LSTM-CSS, section 2.1.2): the embedding O and the local constraints C."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from syncap.compute import thread_count
from syncap.objects.canvas import CanvasSampler
from syncap.objects.classes import CLASSES, ID_COUNT, IDS
from syncap.objects.detectors import DETECTORS
from syncap.objects.settings import ObjectSettings
from syncap.storage.features import Arrays, padded
from syncap.storage.rejects import Reject
from syncap.video.batching import through_network
from syncap.video.clip import Clip
from syncap.video.decoding import decode_clips


class ObjectExtractor:
    """Gives the streams `objects`, `regions` and `boxes`."""

    def __init__(self, settings: ObjectSettings, device: str) -> None:
        self.settings, self.facts = settings, {"objects": {"classes": CLASSES}}
        masked, weights = settings.mask_padding, settings.parts()[0].fetch()
        self.sampler = CanvasSampler(settings.frames, settings.size, square_pixels=masked)
        self.detector = DETECTORS[settings.detector](weights, self.sampler.shape, masked, device)

    def __call__(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, Arrays | Reject]]:
        timeout, decoders = self.settings.timeout, max(1, thread_count() // 2)
        frames = decode_clips(clips, self.sampler, timeout=timeout, workers=decoders)
        streams = partial(object_streams, settings=self.settings)
        return through_network(self.detector, frames, streams)


object_extractor = cache(ObjectExtractor)


def object_streams(found: np.ndarray, settings: ObjectSettings) -> Arrays:
    """A clip's streams from a detector's regions.

    `objects` (1, 80) is O: each class's best probability in any frame. `regions` (frames, width)
    is the mean feature of each frame's regions, or the whole frame's where none is kept; its
    mean is C. A row of `boxes` is the frame's number, the class's, the score and the corners.
    """
    corners, probabilities, features = np.split(found, [4, 4 + ID_COUNT], axis=2)
    probabilities = probabilities[..., IDS]
    regions, boxes = [], []
    for frame, scores in enumerate(probabilities.max(2)):
        ranked = np.argsort(-scores, kind="stable")[: settings.regions]
        kept = ranked[scores[ranked] > settings.threshold]
        regions.append(features[frame, kept].mean(0) if len(kept) else features[frame, -1])
        labels, inside = probabilities[frame, kept].argmax(1), corners[frame, kept]
        boxes.append(np.column_stack([np.full(len(kept), frame), labels, scores[kept], inside]))
    return {
        "objects": (probabilities.max((0, 1))[None], 1),
        "regions": padded(np.stack(regions), settings.frames),
        "boxes": padded(np.vstack(boxes, dtype=np.float32), settings.frames * settings.regions),
    }
