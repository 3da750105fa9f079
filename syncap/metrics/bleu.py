"""BLEU-1 to 4 (Papineni et al. 2002), as the COCO evaluation computes it."""

from functools import partial

import numpy as np

from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import ORDERS, Sentences


def measure(card: Scorecard) -> None:
    statistics = bleu_statistics(card.outputs.distinct, card.references)
    for order in range(1, ORDERS + 1):
        card.add_corpus(f"bleu{order}", statistics)


def bleu_statistics(outputs: Sentences, references: Sentences) -> np.ndarray:
    """(outputs, 10): 4 clipped matches, 4 n-gram totals, the length, the closest reference's."""
    matched = []
    for ours, theirs in zip(outputs.ngrams, references.ngrams, strict=True):
        most = np.zeros_like(ours.count)
        for here, there in ours.matches(theirs):
            np.maximum.at(most, here, theirs.count[there])
        matched.append(np.bincount(ours.sentence, np.minimum(ours.count, most), len(outputs)))
    totals = [np.maximum(outputs.lengths - offset, 0) for offset in range(ORDERS)]
    return np.column_stack([*matched, *totals, outputs.lengths, _closest(outputs, references)])


def bleu(sums: np.ndarray, order: int = ORDERS) -> np.ndarray:
    """BLEU in percent, from summed statistics: (..., 10) → (...)."""
    precisions = (sums[..., :order] + 1e-15) / (sums[..., ORDERS : ORDERS + order] + 1e-9)
    shortfall = (sums[..., -1] + 1e-9) / (sums[..., -2] + 1e-15)
    return 100 * (precisions.prod(axis=-1) ** (1 / order) * np.exp(np.minimum(1 - shortfall, 0)))


bleu1, bleu2, bleu3 = (partial(bleu, order=order) for order in (1, 2, 3))


def _closest(outputs: Sentences, references: Sentences) -> list[int]:
    """The length of the reference that is closest in length; ties go to the shorter."""
    lengths = [sorted(set(map(len, group))) for group in references.groups]
    rows = zip(outputs.lengths.tolist(), outputs.clip.tolist(), strict=True)
    return [min(lengths[clip], key=lambda other: abs(other - own)) for own, clip in rows]
