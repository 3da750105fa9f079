"""ROUGE-L (Lin 2004), as the COCO evaluation computes it."""

from collections.abc import Sequence
from operator import truediv

import numpy as np

from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import Sentence, Sentences

_BETA = 1.2


def measure(card: Scorecard) -> None:
    card.add_mean("rouge_l", lambda outputs: 100 * rouge_l(outputs, card.references))


def rouge_l(outputs: Sentences, references: Sentences) -> np.ndarray:
    """(outputs,), from 0 to 1. Precision and recall each take their best reference."""
    clips = [_BitReferences(group) for group in references.groups]
    pairs = zip(outputs.words, outputs.clip.tolist(), strict=True)
    return np.array([clips[clip].score(words) for words, clip in pairs])


class _BitReferences:
    """A clip's references, laid end to end in one integer with a bit for each word.

    The bit-parallel longest common subsequence (Hyyrö 2004) then runs on all of them at once. A
    spare bit after each reference takes the carry that would otherwise reach the next.
    """

    def __init__(self, references: Sequence[Sentence]) -> None:
        self.places: dict[object, int] = {}
        self.masks = []
        self.lengths = [len(words) or 1 for words in references]
        bit = 1
        for words in references:
            start = bit
            for word in words:
                self.places[word] = self.places.get(word, 0) | bit
                bit <<= 1
            self.masks.append(bit - start)
            bit <<= 1
        self.everything = sum(self.masks)

    def score(self, words: Sentence) -> float:
        unmatched = everything = self.everything
        for places in filter(None, map(self.places.get, words)):
            hits = unmatched & places
            unmatched = ((unmatched + hits) | (unmatched - hits)) & everything
        if not (matched := everything - unmatched):
            return 0.0
        common = [(matched & mask).bit_count() for mask in self.masks]
        precision, recall = (
            max(common) / len(words),
            max(map(truediv, common, self.lengths, strict=True)),
        )
        return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)
