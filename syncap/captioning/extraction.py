"""From raw clips to the streams that a model reads, and to no others."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from syncap.errors import SyncapError
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.streams.recipe import Recipe
from syncap.streams.registry import trained_extractors_for, video_extractors_for
from syncap.video.clip import Clip

_CLIPS_AT_ONCE = 16


class Streams:
    """The pipeline's own extractors: those that decode videos, then those that read streams."""

    def __init__(self, folder: Path, recipe: Recipe, names: tuple[str, ...], device: str) -> None:
        extractors, settings = video_extractors_for(names), recipe.extractors
        if extractors.keys() - settings.keys():
            raise SyncapError(
                f"{folder} was trained on imported features, so it can't know how to make "
                "them from a video. Name the timm model that made them: --frames-model NAME "
                "(in Python, frames=)."
            )
        self._extractors = [each.load(settings[name], device) for name, each in extractors.items()]
        self._predictors = [
            each.load(folder / each.folder, device)
            for each in trained_extractors_for(names).values()
        ]

    def __call__(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, Arrays | Reject]]:
        """Each clip, in order, with its streams or with the reason why it has none."""
        for start in range(0, len(clips), _CLIPS_AT_ONCE):
            group = clips[start : start + _CLIPS_AT_ONCE]
            found: dict[Clip, Arrays] = {clip: {} for clip in group}
            lost: dict[Clip, Reject] = {}
            for extract in self._extractors:
                for clip, result in extract([clip for clip in found if clip not in lost]):
                    if isinstance(result, Reject):
                        lost[clip] = result
                    else:
                        found[clip] |= result
            for clip in group:
                for predict in () if clip in lost else self._predictors:
                    found[clip] |= predict(found[clip])
                yield clip, lost.get(clip) or found[clip]
