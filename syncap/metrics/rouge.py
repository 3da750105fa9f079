"""ROUGE-L (Lin 2004), as the COCO evaluation computes it."""

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import Sentences

_BETA = 1.2


def measure(card: Scorecard) -> None:
    card.add_mean("rouge_l", lambda outputs: 100 * rouge_l(outputs, card.references))


def rouge_l(outputs: Sentences, references: Sentences) -> np.ndarray:
    """(outputs,), from 0 to 1. Precision and recall each take their best reference."""
    scores = np.zeros(len(outputs))
    ends = np.bincount(outputs.clip, minlength=len(references.groups)).cumsum()
    by_clip = np.split(np.argsort(outputs.clip), ends[:-1])
    for rows, group in zip(by_clip, references.groups, strict=False):
        written = [outputs.words[row] for row in rows.tolist()]
        common = cdist(written, group, scorer=LCSseq.similarity)
        precision = common.max(1) / np.maximum(outputs.lengths[rows], 1)
        recall = (common / [len(words) or 1 for words in group]).max(1)
        divisor = np.where(precision > 0, recall + _BETA**2 * precision, 1)
        scores[rows] = (1 + _BETA**2) * precision * recall / divisor
    return scores
