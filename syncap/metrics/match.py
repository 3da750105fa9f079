"""`match`: 100 × the cosine between a caption and its clip's mean picture, as SigLIP sees them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import batched
from typing import Any

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch.nn import functional
from transformers import SiglipTextModel, SiglipVisionModel

from syncap.compute import mixed_precision, resolve_device, thread_count
from syncap.errors import SyncapError
from syncap.metrics.judges import load_judge
from syncap.metrics.scorecard import Scorecard, weights_name
from syncap.metrics.sentences import Sentences
from syncap.metrics.settings import MatchJudge
from syncap.progress import progress
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.syntax.tokens import detokenize
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.decoding import decode_clips

STREAM = "match"
_TEXTS_AT_ONCE = {"cpu": 16, "cuda": 512}


def measure(card: Scorecard) -> None:
    judge, pictures = card.settings.match_judge(), card.pictures or {}
    if pictures.keys() & card.clip_ids:
        match = Match(judge, pictures, card.device)
        card.add_mean("match", lambda outputs: match.score(outputs, card.clip_ids))
        card.signature["match"] = f"{weights_name(judge.part())}x{judge.frames}"


class PictureEmbedder:
    """Gives each clip its `match` stream, (1, width): the unit mean of its frames' unit vectors."""

    def __init__(self, judge: MatchJudge, device: str) -> None:
        folder = judge.part().fetch()
        self._device = resolve_device(device)
        self._tower = load_judge(SiglipVisionModel, judge.part(), self._device, "siglip")
        config = json.loads((folder / "preprocessor_config.json").read_bytes())
        side, resample = self._tower.config.image_size, Image.Resampling(config["resample"]).name
        self._crops = CentreCrops(judge.frames, side, side, 1.0, resample, squash=True)
        self._mean, self._spread = (
            torch.tensor(config[key], device=self._device) for key in ("image_mean", "image_std")
        )

    def __call__(self, clips: Sequence[Clip]) -> Iterator[tuple[Clip, Arrays | Reject]]:
        workers = 1 if self._device == "cpu" else thread_count()
        with closing(decode_clips(clips, self._crops, workers=workers)) as decoded:
            for clip, frames in decoded:
                if isinstance(frames, Reject):
                    yield clip, frames
                else:
                    yield clip, {STREAM: (self._embed(frames), 1)}

    def _embed(self, frames: np.ndarray) -> np.ndarray:
        """(frames, side, side, 3) uint8 → (1, width). A batch a clip: no other clip can move it."""
        pixels = (torch.tensor(frames, device=self._device) / 255 - self._mean) / self._spread
        with torch.no_grad(), mixed_precision(self._device):
            vectors = _directions(self._tower, pixels.permute(0, 3, 1, 2))
        return functional.normalize(vectors.mean(0, keepdim=True)).numpy()


picture_embedder = cache(PictureEmbedder)


def embedded_pictures(
    judge: MatchJudge, clips: Sequence[Clip], device: str
) -> dict[str, np.ndarray]:
    """The mean picture of each clip that can be read, by its key."""
    rows = progress(PictureEmbedder(judge, device)(clips), "match", "clips", len(clips))
    return {clip.key: row[STREAM][0][0] for clip, row in rows if not isinstance(row, Reject)}


class Match:
    """Scores captions against `pictures`, by clip id. It embeds each distinct caption once."""

    def __init__(self, judge: MatchJudge, pictures: Mapping[str, np.ndarray], device: str) -> None:
        folder = judge.part().fetch()
        self._pictures, self._device = pictures, resolve_device(device)
        self._tower = load_judge(SiglipTextModel, judge.part(), self._device, "siglip")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        if (pad := self._tokenizer.token_to_id("<pad>")) is None:
            raise SyncapError(f"'{judge.model}' has no <pad> piece. Change [metrics] match_model.")
        # SigLIP reads its vector at the last position, and was trained on padding with no mask.
        length = self._tower.config.max_position_embeddings
        self._tokenizer.enable_padding(pad_id=pad, pad_token="<pad>", length=length)
        self._tokenizer.enable_truncation(length)
        self._vectors: dict[str, np.ndarray] = {}

    def score(self, captions: Sentences, clip_ids: Sequence[str]) -> np.ndarray:
        """(captions,): NaN where the clip has no picture, and else 0 for an empty caption."""
        pairs = [
            (detokenize(words), self._pictures.get(clip_ids[clip]))
            for words, clip in zip(captions.words, captions.clip, strict=True)
        ]
        self._embed(text for text, picture in pairs if text and picture is not None)
        cosines = [
            np.nan if picture is None else self._vectors[text] @ picture if text else 0
            for text, picture in pairs
        ]
        return 100 * np.array(cosines, float)

    def _embed(self, texts: Iterable[str]) -> None:
        new = sorted(set(texts) - self._vectors.keys())
        size = _TEXTS_AT_ONCE[torch.device(self._device).type]
        with (
            torch.no_grad(),
            mixed_precision(self._device),
            progress(None, "match", "captions", len(new)) as bar,
        ):
            for batch in batched(new, size, strict=False):
                pieces = [self._tokenizer.encode(text).ids for text in batch]
                vectors = _directions(self._tower, torch.tensor(pieces, device=self._device))
                self._vectors.update(zip(batch, vectors.numpy(), strict=True))
                bar.update(len(batch))


def _directions(tower: Any, inputs: torch.Tensor) -> torch.Tensor:
    """A tower's inputs (rows, ...) → (rows, width): unit vectors in float32, on the CPU."""
    return functional.normalize(tower(inputs).pooler_output.float()).cpu()
