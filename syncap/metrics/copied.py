"""`copied`: the share of the outputs' content words that stand in their exemplars."""

from collections.abc import Sequence

import numpy as np

from syncap.metrics.bootstrap import Statistic
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import tokenized
from syncap.words.stopwords import content_words


def measure(card: Scorecard) -> None:
    counts = copied_statistics(card.outputs.words, tokenized(card.exemplars or ()))
    card.statistics["copied"] = Statistic(card.outputs.clip_sums(counts), share)
    card.rows["copied"] = share(counts)


def share(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / np.maximum(sums[..., 1], 1)


def copied_statistics(
    outputs: Sequence[Sequence[str]], exemplars: Sequence[Sequence[str]]
) -> np.ndarray:
    """(outputs, 2): the content words that the exemplar holds too, and all the content words."""
    counts = [
        (sum(word in exemplar for word in content), len(content))
        for content, exemplar in zip(map(content_words, outputs), map(set, exemplars), strict=True)
    ]
    return np.array(counts, float).reshape(-1, 2)
