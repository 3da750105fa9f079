"""Choosing the caption that agrees most with those of remembered training clips."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from syncap.captioning.remembered import remembered_captions
from syncap.metrics.cider import Cider, unit_weights
from syncap.metrics.sentences import ORDERS, Sentence, Sentences

_SIGMA = 6.0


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
    return Consensus(Sentences.grouped(remembered_captions(folder)))
