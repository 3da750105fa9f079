"""The training split, and the batches that are cut from it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from syncap.errors import SyncapError
from syncap.models.interface import Batch
from syncap.storage.tables import read_split
from syncap.syntax.tokens import detokenize
from syncap.systems.base import System
from syncap.training.sentences import SentenceSet, to_device
from syncap.training.streams import ClipFeatures, stack
from syncap.words.vocabulary import Vocabulary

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


class Batches:
    """Training captions with their clips' features, each paired with an exemplar draw."""

    def __init__(self, system: System, data: TrainingData, features: ClipFeatures, device: str):
        self._features, self._names, self._device = features, system.reads(), device
        needs = system.needs()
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
