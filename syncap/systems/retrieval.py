"""The training clips that `fusion` stores, and the choice of a caption by their consensus."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.sparse import csr_array

from syncap.metrics.cider import SIGMA, Cider, unit_weights
from syncap.metrics.sentences import ORDERS, Sentence, Sentences
from syncap.models.fusion import Fusion
from syncap.models.interface import Batch
from syncap.models.ridge import KernelRidge
from syncap.models.search import Decoded, beam_search
from syncap.storage.digests import stable_number
from syncap.storage.tables import read_table, write_table
from syncap.storage.tensors import read_tensors, write_tensors
from syncap.training.data import ClipFeatures, TrainingData, read_means, references, word_shares
from syncap.training.model import Model
from syncap.words.stopwords import STOP_WORDS
from syncap.words.vocabulary import Vocabulary

_SUMMARIES = "summaries.safetensors"
_CAPTIONS = "captions.parquet"
_CONCEPTS = 2000
_ENDING_SHARE = 0.1
"""A stop word that ends fewer than this share of its uses can't end a caption."""


def store_clips(data: TrainingData, streams: Sequence[str], most: int, learnt: Path) -> None:
    """Store the captions, and each stream's mean, of at most `most` training clips."""
    said = references(data.captions)
    clips = sorted(said, key=lambda clip: stable_number("memory", clip))[:most]
    write_tensors(read_means(ClipFeatures(data.streams, streams), clips), learnt / _SUMMARIES)
    write_table(pa.table({"captions": [said[clip] for clip in clips]}), learnt / _CAPTIONS)


def stored_captions(learnt: Path) -> list[list[list[str]]]:
    """Each clip's captions, as tokens."""
    return read_table(learnt / _CAPTIONS)["captions"].to_pylist()


def build(vocabulary: Vocabulary, learnt: Path, **options: Any) -> Fusion:
    """The network over the stored clips. `options` are its keyword arguments."""
    clips, words = stored_captions(learnt), vocabulary.words
    uses = Counter(word for captions in clips for tokens in captions for word in tokens)
    ends = Counter(tokens[-1] for captions in clips for tokens in captions if tokens)
    return Fusion(
        KernelRidge(read_tensors(learnt / _SUMMARIES)[0]),
        word_shares(clips, words.ids, min(len(words), _CONCEPTS)),
        torch.from_numpy(vocabulary.vectors),
        torch.tensor([w in STOP_WORDS and ends[w] < _ENDING_SHARE * uses[w] for w in words.items]),
        **options,
    )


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
        penalties = np.exp(gaps**2 / (-2 * SIGMA**2))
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
    return Consensus(Sentences.grouped(stored_captions(folder)))


def write_by_consensus(model: Model, batch: Batch, beam: int, likelihood: float) -> list[list[str]]:
    """Of each row's beam, the caption with the highest expected CIDEr-D and likelihood."""
    consensus = consensus_of(model.network, model.learnt)
    beams = beam_search(model.network, batch, beam, model.system.max_words, length_penalty=0)
    weights = model.network.memory(batch.streams)[0][batch.clips].cpu().numpy()
    chosen = []
    for row, log_probs in enumerate(beams.log_probs.cpu()):
        reached = log_probs.isfinite()
        written = model.words(Decoded(beams.words[row], beams.lengths[row]))[: reached.sum()]
        scores = consensus.scores(written, weights[row])
        chosen.append(written[(scores + likelihood * log_probs[reached].numpy()).argmax()])
    return chosen
