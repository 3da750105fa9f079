"""From files, decoded frames or ready-made features to the streams that a model reads."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np

from syncap.captioning.spec import ModelSpec
from syncap.errors import SyncapError
from syncap.storage.features import Arrays, padded
from syncap.storage.rejects import Reject
from syncap.streams.extractor import Extract, Predict
from syncap.streams.registry import trained_extractors_for, video_extractors_for
from syncap.video.clip import Clip
from syncap.video.sampling import evenly


class BadInput(SyncapError):
    """Frames or features that can't be captioned. It costs that input alone."""


class Streams:
    """The pipeline's own extractors. They are loaded when the first video needs them."""

    def __init__(self, spec: ModelSpec, device: str) -> None:
        self._spec, self._names, self._device = spec, spec.system.reads(), device

    def of_clips(self, clips: Sequence[Clip]) -> Iterator[Arrays | Reject]:
        """Each clip's streams, in order, or the reason why it has none.

        Each extractor is given all the clips at once, so that it decodes ahead and goes through
        a long file once, however many clips that holds.
        """
        sources = [_in_order(extract, clips) for extract in self._extractors]
        for _, *results in zip(clips, *sources, strict=True):
            if rejects := [result for result in results if isinstance(result, Reject)]:
                yield rejects[0]
                continue
            found = {name: stream for result in results for name, stream in result.items()}
            for predict in self._predictors:
                found |= predict(found)
            yield {name: found[name] for name in self._names}

    def of_arrays(self, given: Any) -> Arrays:
        """The streams of decoded frames, of features by stream, or of one stream's features."""
        if isinstance(given, Mapping):
            return self._of_features(given)
        if getattr(given, "ndim", None) == 2:
            return self._of_features(dict.fromkeys(self._names[:1], given))
        return self._of_frames(given)

    def _of_frames(self, frames: Iterable[Any]) -> Arrays:
        """Through a lossless file, so that each extractor treats them as it does any video."""
        with tempfile.TemporaryDirectory() as folder:
            _write_raw(frames, path := Path(folder, "frames.nut"))
            (streams,) = self.of_clips([Clip("frames", path)])
        if isinstance(streams, Reject):
            raise BadInput(streams.reason)
        return streams

    def _of_features(self, features: Mapping[str, Any]) -> Arrays:
        streams = {}
        for name, (steps, width) in self._shapes.items():
            if name not in features:
                raise BadInput(f"the model reads {', '.join(self._names)}, and {name} is not given")
            array = np.asarray(features[name], np.float32)
            if array.shape[1:] != (width,) or (len(array) > steps and name != "frames"):
                raise BadInput(
                    f"the model reads {name} of the shape ({steps}, {width}), not {array.shape}"
                )
            if not (np.isfinite(array).all() and array.any()):
                raise BadInput(f"the features of {name} are all zero, or hold NaN or infinity")
            real = np.trim_zeros(array, "b", axis=0)
            streams[name] = padded(real[evenly(len(real), steps)], steps)
        return streams

    @cached_property
    def _shapes(self) -> Mapping[str, tuple[int, ...]]:
        """As training recorded them, or else as the extractors make them."""
        if shapes := self._spec.shapes():
            return shapes
        made = self._of_frames(np.zeros((1, 64, 64, 3), np.uint8))
        return {name: array.shape for name, (array, _) in made.items()}

    @cached_property
    def _extractors(self) -> list[Extract]:
        extractors, settings = video_extractors_for(self._names), self._spec.recipe.extractors
        if extractors.keys() - settings.keys():
            raise SyncapError(
                f"{self._spec.folder} was trained on imported features, so it can't know how to "
                "make them from a video. Name the timm model that made them: --frames-model NAME "
                "(in Python, frames=)."
            )
        return [each.load(settings[name], self._device) for name, each in extractors.items()]

    @cached_property
    def _predictors(self) -> list[Predict]:
        trained = trained_extractors_for(self._names).values()
        return [each.load(self._spec.folder / each.folder, self._device) for each in trained]


def _in_order(extract: Extract, clips: Sequence[Clip]) -> Iterator[Any]:
    """An extractor's results in the order of `clips`. It gives them as their last frames pass."""
    results, early = extract(clips), {}
    for clip in clips:
        while clip not in early:
            done, result = next(results)
            early[done] = result
        yield early.pop(clip)


def _write_raw(frames: Iterable[Any], path: Path) -> None:
    if not isinstance(frames, Iterable):
        raise BadInput(f"a {type(frames).__name__} is not a path, frames or features")
    with av.open(path, "w") as container:
        stream, shape = container.add_stream("rawvideo", rate=25), None
        for frame in frames:
            if isinstance(frame, str | Path):
                raise BadInput("a list of paths is several videos, which caption_all takes")
            image = np.asarray(frame.convert("RGB") if hasattr(frame, "convert") else frame)
            if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
                raise BadInput(
                    f"a frame must be RGB, (height, width, 3) of uint8, not {image.shape} of "
                    f"{image.dtype}"
                )
            if shape is None:
                shape = image.shape
                codec = stream.codec_context
                codec.height, codec.width, codec.pix_fmt = shape[0], shape[1], "rgb24"
            if image.shape != shape:
                raise BadInput(f"the frames must be of one size, not {shape} and {image.shape}")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image))))
        if shape is None:
            raise BadInput("there are no frames")
