"""From raw clips to the streams that a model reads, and to no others."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from syncap.captioning.recipe import Recipe
from syncap.errors import SyncapError
from syncap.settings.makers import makers_of
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.video.clip import Clip

Extractor = Callable[[Sequence[Clip]], Iterator[tuple[Clip, Arrays | Reject]]]

_CLIPS_AT_ONCE = 16


class Streams:
    """The pipeline's own extractors, followed by TSN and the CRF, which read their streams."""

    def __init__(self, folder: Path, recipe: Recipe, names: tuple[str, ...], device: str) -> None:
        makers = makers_of(names)
        self._extractors: list[Extractor] = []
        self._predictors: list[Callable[[Arrays], Arrays]] = []
        if "frames" in makers:
            if recipe.frames is None:
                raise SyncapError(
                    f"{folder} was trained on imported features, so it can't know how to make "
                    "them from a video. Name the timm model that made them: --frames-model NAME "
                    "(in Python, frames=)."
                )
            from syncap.video.frames import frame_extractor

            self._extractors.append(frame_extractor(recipe.frames, device))
        if recipe.flow and "motion" in makers:
            from syncap.motion.extract import Tsn
            from syncap.motion.flow import flow_extractor

            self._extractors.append(flow_extractor(recipe.flow))
            self._predictors.append(Tsn.load(folder / "tsn", device).predict)
        if recipe.objects and "objects" in makers:
            from syncap.objects.extract import object_extractor

            self._extractors.append(object_extractor(recipe.objects, device))
        if recipe.vlm and "image_tokens" in makers:
            from syncap.vlm.image_tokens import image_token_extractor

            self._extractors.append(image_token_extractor(recipe.vlm, device))
        if "triples" in makers:
            from syncap.roles.crf import Crf

            self._predictors.append(Crf.load(folder / "crf").predict)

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
