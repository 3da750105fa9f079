"""`copied`: the share of the outputs' content words that stand in their exemplars."""

from collections.abc import Sequence

import numpy as np

from syncap.words.stopwords import content_words


def copied_statistics(
    outputs: Sequence[Sequence[str]], exemplars: Sequence[Sequence[str]]
) -> np.ndarray:
    """(outputs, 2): the content words that the exemplar holds too, and all the content words."""
    counts = [
        (sum(word in exemplar for word in content), len(content))
        for content, exemplar in zip(map(content_words, outputs), map(set, exemplars), strict=True)
    ]
    return np.array(counts, float).reshape(-1, 2)
