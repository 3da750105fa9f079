"""Remembered training clips, and choosing the caption that agrees most with theirs."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array

from models.memory import summary
from syncap.metrics.cider import Cider, unit_weights
from syncap.metrics.sentences import ORDERS, Sentence, Sentences
from syncap.storage.digests import stable_number
from syncap.storage.tables import read_table, write_table
from syncap.training.checkpoint import write_tensors
from syncap.training.data import TrainingData, references
from syncap.training.streams import ClipFeatures, stack
from syncap.words.stopwords import STOP_WORDS
from syncap.words.vocabulary import Symbols

SUMMARIES = "summaries.safetensors"
_CAPTIONS = "captions.parquet"
_CONCEPTS = 2000
_SIGMA = 6.0
_ENDING_SHARE = 0.1
"""A stop word that ends fewer than this share of its uses can't end a caption."""


def remember(data: TrainingData, streams: Sequence[str], most: int, folder: Path) -> None:
    """Store the captions, and a summary of each stream, of at most `most` training clips."""
    said = references(data.captions)
    clips = sorted(said, key=lambda clip: stable_number("memory", clip))[:most]
    features = ClipFeatures(data.streams, streams)
    rows = [
        {name: summary(one) for name, one in stack([features[clip]], streams, "cpu").items()}
        for clip in clips
    ]
    joined = {name: torch.cat([row[name] for row in rows]) for name in streams}
    write_tensors(joined, folder / SUMMARIES)
    write_table(pa.table({"captions": [said[clip] for clip in clips]}), folder / _CAPTIONS)


def remembered_captions(folder: Path) -> Sentences:
    return Sentences.grouped(read_table(folder / _CAPTIONS)["captions"].to_pylist())


def word_shares(captions: Sentences, words: Symbols) -> np.ndarray:
    """(clips, concepts): the share of each clip's captions that hold each of the first words."""
    shares = np.zeros((len(captions.per_clip), min(len(words), _CONCEPTS)), np.float32)
    for tokens, clip in zip(captions.words, captions.clip, strict=True):
        shares[clip, [at for at in words.ids(tokens) if at < _CONCEPTS]] += 1
    return shares / captions.per_clip[:, None].astype(np.float32)


def dangling_words(captions: Sentences, words: Symbols) -> np.ndarray:
    """(words,): true for those after which a sentence is unfinished, such as "a" and "with"."""
    uses = Counter(word for tokens in captions.words for word in tokens)
    ends = Counter(tokens[-1] for tokens in captions.words if tokens)
    return np.array([w in STOP_WORDS and ends[w] < _ENDING_SHARE * uses[w] for w in words.items])


class Consensus:
    """CIDEr-D against a weighted mixture of clips' captions.

    CIDEr-D is a mean over references, so weights that predict a clip's n-grams also predict a
    caption's score. A repeated n-gram is matched only once here, which discourages repeats.
    """

    def __init__(self, captions: Sentences) -> None:
        self._captions, self._cider = captions, Cider(captions)
        self._tables = []
        for order, ngrams in enumerate(captions.ngrams):
            grams, rows = np.unique(ngrams.gram, return_inverse=True)
            units = unit_weights(ngrams, self._cider.weights(order, ngrams))
            # A last, empty row stands for every n-gram that no caption holds.
            table = csr_array((units, (rows, ngrams.sentence)), (len(grams) + 1, len(captions)))
            self._tables.append((np.append(grams, np.uint64(2**64 - 1)), table))

    def scores(self, candidates: Sequence[Sentence], weights: np.ndarray) -> np.ndarray:
        """(candidates,), on CIDEr-D's scale of 0 to 10, for `weights` (clips,) that sum to 1."""
        ours, theirs = Sentences(candidates, [0] * len(candidates)), self._captions
        lengths, columns = np.unique(ours.lengths, return_inverse=True)
        gaps = np.arange(theirs.lengths.max() + 1)[:, None] - lengths
        penalties = np.exp(gaps**2 / (-2 * _SIGMA**2))
        votes = (weights / theirs.per_clip)[theirs.clip, None] * penalties[theirs.lengths]
        total = np.zeros(len(ours))
        for order, (ngrams, (grams, table)) in enumerate(
            zip(ours.ngrams, self._tables, strict=True)
        ):
            at = np.searchsorted(grams, ngrams.gram)
            rows, back = np.unique(np.where(grams[at] == ngrams.gram, at, -1), return_inverse=True)
            matched = (table[rows] @ votes)[back, columns[ngrams.sentence]]
            once = unit_weights(ngrams, self._cider.weights(order, ngrams)) / ngrams.count
            total += np.bincount(ngrams.sentence, once * matched, len(ours))
        return 10 * total / ORDERS


@lru_cache(maxsize=1)
def consensus_of(network: torch.nn.Module, folder: Path) -> Consensus:
    """Built once for a loaded network. The folder alone is no key, since it may be rewritten."""
    return Consensus(remembered_captions(folder))
