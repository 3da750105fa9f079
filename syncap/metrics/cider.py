"""CIDEr-D (Vedantam et al. 2015), as the COCO evaluation computes it."""

from collections.abc import Iterable, Sequence

import numpy as np

from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import ORDERS, Ngrams, Sentence, Sentences

SIGMA = 6.0
"""The width, in words, of the Gaussian penalty on a difference in length."""


def measure(card: Scorecard) -> None:
    cider = Cider(card.references)
    card.add_mean("cider", lambda outputs: 100 * cider.score_clips(outputs, card.references))
    if len(card.clip_ids) == 1:
        card.notes.append(
            "CIDEr-D is 0 for a single clip, whatever the caption: it weighs words by their rarity "
            "among the scored clips. Score all the clips together, which also gives intervals."
        )


class Cider:
    """A scorer with stored document frequencies. A document is all of one clip's references.

    Sentences are sequences of words or of word ids, so an end token can be scored like a word.
    """

    def __init__(self, documents: Sentences | Iterable[Sequence[Sentence]]) -> None:
        if not isinstance(documents, Sentences):
            documents = Sentences.grouped(documents)
        self._log_documents = np.log(max(len(documents.per_clip), 1))
        self._frequencies = []
        for ngrams in documents.ngrams:
            first_in_clip = np.ones(len(ngrams.key), bool)
            first_in_clip[1:] = ngrams.key[1:] != ngrams.key[:-1]
            grams, counts = np.unique(ngrams.gram[first_in_clip], return_counts=True)
            # A last entry keeps every search within the table.
            grams = np.append(grams, np.uint64(2**64 - 1))
            self._frequencies.append((grams, np.log(np.append(counts, 1))))

    def score_clips(self, outputs: Sentences, references: Sentences) -> np.ndarray:
        """(outputs,), from 0 to 10: each output against the references of its clip."""
        total = np.zeros(len(outputs))
        for order, (ours, theirs) in enumerate(zip(outputs.ngrams, references.ngrams, strict=True)):
            our_weights, their_weights = self.weights(order, ours), self.weights(order, theirs)
            their_units = unit_weights(theirs, their_weights)
            our_lengths = outputs.lengths[ours.sentence]
            their_lengths = references.lengths[theirs.sentence]
            overlap = np.zeros(len(ours.key))
            for here, there in ours.matches(theirs):
                clipped = np.minimum(our_weights[here], their_weights[there])
                penalty = np.exp((our_lengths[here] - their_lengths[there]) ** 2 / (-2 * SIGMA**2))
                np.add.at(overlap, here, clipped * their_units[there] * penalty)
            total += np.bincount(ours.sentence, overlap / _norms(ours, our_weights), len(outputs))
        counts = np.bincount(references.clip, minlength=outputs.clip.max(initial=0) + 1)
        return 10 * total / ORDERS / np.maximum(counts[outputs.clip], 1)

    def weights(self, order: int, ngrams: Ngrams) -> np.ndarray:
        """(entries,): TF-IDF. An unseen n-gram counts as seen in one document."""
        grams, log_counts = self._frequencies[order]
        at = np.searchsorted(grams, ngrams.gram)
        return ngrams.count * (self._log_documents - log_counts[at] * (grams[at] == ngrams.gram))


def unit_weights(ngrams: Ngrams, weights: np.ndarray) -> np.ndarray:
    """(entries,): `weights`, scaled so that each sentence's vector has length 1."""
    return weights / _norms(ngrams, weights)


def _norms(ngrams: Ngrams, weights: np.ndarray) -> np.ndarray:
    """(entries,): the length of the vector of each entry's sentence, or 1 for a zero vector."""
    norms = np.sqrt(np.bincount(ngrams.sentence, weights**2))
    return np.where(norms > 0, norms, 1)[ngrams.sentence]
