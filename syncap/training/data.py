"""The training split's sentences and features, and the batches that are cut from them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from syncap.errors import SyncapError
from syncap.models.interface import Batch, Stream, Tensors
from syncap.models.ridge import mean_features
from syncap.storage.features import Arrays, FeatureFile
from syncap.storage.tables import read_split
from syncap.syntax.tokens import detokenize
from syncap.training.sentences import SentenceSet, to_device
from syncap.training.settings import Needs
from syncap.words.vocabulary import Vocabulary


class ClipFeatures:
    """Several streams' files. The first clips read stay in memory, up to `keep_bytes`."""

    def __init__(self, paths: Mapping[str, Path], names: Sequence[str], keep_bytes: int = 0):
        if absent := [name for name in names if name not in paths]:
            raise SyncapError(f"The system reads the stream '{absent[0]}', which was not given.")
        self._files = {name: FeatureFile(paths[name]) for name in names}
        self._keys = [set(file.keys()) for file in self._files.values()]
        self._kept: dict[str, Arrays] = {}
        self._room = keep_bytes

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        return {name: (file.shape[0], file.shape[1]) for name, file in self._files.items()}

    def __contains__(self, clip: str) -> bool:
        return all(clip in keys for keys in self._keys)

    def __getitem__(self, clip: str) -> Arrays:
        if clip in self._kept:
            return self._kept[clip]
        arrays = {name: file.read(clip) for name, file in self._files.items()}
        if self._room > 0:
            self._room -= sum(array.nbytes for array, _ in arrays.values())
            self._kept[clip] = arrays
        return arrays


def stack(clips: Sequence[Arrays], names: Sequence[str], device: str) -> dict[str, Stream]:
    """Some streams of some clips, in float32."""
    return {
        name: Stream(
            to_device(np.stack([clip[name][0] for clip in clips]), device).float(),
            to_device(np.array([clip[name][1] for clip in clips], np.int64), device),
        )
        for name in names
    }


_COLUMNS = ["clip_id", "text", "tokens", "pos", "tree", "syntax_tokens"]
_TYPICAL_WORDS = 6


@dataclass(frozen=True)
class TrainingData:
    """All that a system may learn from. The tables hold the training split only.

    Their columns are clip_id, text, tokens, pos, tree and syntax_tokens.
    """

    captions: pa.Table
    exemplars: pa.Table
    vocabulary: Vocabulary
    streams: Mapping[str, Path]

    def stamp(self, stream: str) -> dict[str, Any]:
        """What a stream's file says of itself, such as the names of its columns."""
        return FeatureFile(self.streams[stream]).stamp


def read_sentences(path: Path, split: str, features: ClipFeatures) -> pa.Table:
    """A split's parsed sentences, for the clips that have every stream."""
    table = read_split(path, split, _COLUMNS)
    usable = [clip for clip in table["clip_id"].unique().to_pylist() if clip in features]
    return table.filter(pc.is_in(table["clip_id"], pa.array(usable, table["clip_id"].type)))


def references(captions: pa.Table) -> dict[str, list[list[str]]]:
    """Each clip's captions, as tokens."""
    found = defaultdict(list)
    for clip, tokens in zip(
        *captions.select(["clip_id", "tokens"]).to_pydict().values(), strict=True
    ):
        found[clip].append(tokens)
    return dict(found)


def typical_caption(captions: pa.Table) -> str:
    """The commonest caption of the commonest form: the exemplar for a user who gives none."""
    forms = pc.binary_join(captions["pos"], " ").to_pylist()
    counts = Counter(forms)
    best = max(counts, key=lambda form: (len(form.split()) >= _TYPICAL_WORDS, counts[form]))
    rows = [row for row, form in enumerate(forms) if form == best]
    sentences = Counter(map(detokenize, captions["tokens"].take(rows).to_pylist()))
    return sentences.most_common(1)[0][0]


def read_means(features: ClipFeatures, clips: Collection[str]) -> Tensors:
    """Each stream's `mean_features` (clips, width). Only one clip's features are held at a time."""
    names = list(features.shapes)
    # Filled in place: a list of small rows would pin each clip's freed features in the heap.
    table = {name: torch.empty(len(clips), width) for name, (_, width) in features.shapes.items()}
    for row, clip in enumerate(clips):
        for name, summary in mean_features(stack([features[clip]], names, "cpu")).items():
            table[name][row] = summary[0]
    return table


def word_shares(
    clips: Sequence[Sequence[Iterable[str]]], ids: Callable[[Iterable[str]], list[int]], size: int
) -> Tensor:
    """(clips, size): the share of each clip's captions that hold each of the first ids."""
    shares = np.zeros((len(clips), size), np.float32)
    for row, captions in zip(shares, clips, strict=True):
        for words in captions:
            row[[at for at in ids(words) if at < size]] += 1
        row /= len(captions)
    return torch.from_numpy(shares)


class Batches:
    """Training captions with their clips' features, each paired with an exemplar draw."""

    def __init__(self, needs: Needs, data: TrainingData, features: ClipFeatures, device: str):
        self._features, self._names, self._device = features, [*features.shapes], device
        self.clip_ids = np.array(data.captions["clip_id"].to_pylist(), object)
        self._captions = SentenceSet(data.captions, data.vocabulary, needs)
        self._exemplars = None
        if needs.exemplars:
            if not len(data.exemplars):
                raise SyncapError("No training clip has an exemplar. Set [dataset] exemplars.")
            self._exemplars = SentenceSet(data.exemplars, data.vocabulary, needs)

    def __len__(self) -> int:
        return len(self._captions)

    def take(self, rows: np.ndarray, rng: np.random.Generator, repeats: int = 1) -> Batch:
        """Some caption rows, each standing `repeats` times with the same exemplar."""
        rows = rows.repeat(repeats)
        distinct, clips = np.unique(self.clip_ids[rows], return_inverse=True)
        exemplars = None
        if self._exemplars:
            draws = rng.integers(len(self._exemplars), size=len(rows) // repeats).repeat(repeats)
            exemplars = self._exemplars.take(draws, self._device, rng)
        return Batch(
            stack([self._features[clip] for clip in distinct], self._names, self._device),
            to_device(clips, self._device),
            self._captions.take(rows, self._device, rng),
            exemplars,
        )
