"""The `image_tokens` stream: a clip's frames as the language model reads them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache

import torch

from syncap.compute import side_by_side
from syncap.storage.features import Arrays, padded
from syncap.storage.rejects import Reject
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.decoding import decode_clips
from syncap.vlm.base_model import BaseModel
from syncap.vlm.settings import STREAM, VlmSettings


class ImageTokenExtractor:
    """Gives each clip its frames' tokens one after another, (frames × tokens, width) float16."""

    def __init__(self, settings: VlmSettings, device: str) -> None:
        base = BaseModel(settings, device)
        self._settings, self._device, self._encoder = settings, base.device, base.vision()
        size = base.picture_size
        self._sampler = CentreCrops(settings.frames, size, size, 1.0, "lanczos", squash=True)

    def __call__(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, Arrays | Reject]]:
        with closing(decode_clips(clips, self._sampler, timeout=self._settings.timeout)) as decoded:
            for clip, frames in decoded:
                if isinstance(frames, Reject):
                    yield clip, frames
                    continue
                pictures = torch.tensor(frames, device=self._device)
                batches = [pictures] if pictures.is_cuda else pictures.split(1)
                tokens = torch.cat(side_by_side(self._encoder, batches, self._device)).half().cpu()
                steps = self._settings.frames * tokens.shape[1]
                yield clip, {STREAM: padded(tokens.flatten(0, 1).numpy(), steps)}


image_token_extractor = cache(ImageTokenExtractor)
