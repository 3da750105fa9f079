"""`sense`: whether a caption is a sensible English sentence, by BERT's likelihood and no stutter.

The likelihood is PenLP, from Lau, Armendariz, Lappin, Purver and Shu (TACL 2020).
"""

from collections.abc import Sequence

import numpy as np

from syncap.pretrained import Part
from syncap.storage.digests import file_digest

MARKS = {"68d45e234eb4a928": -27.5}
"""The least `likelihood` that passes, by the digest of the weights that it was set for.

These are google-bert/bert-base-uncased's. docs/metrics.md says how the mark was set.
"""

_MAY_DOUBLE = {"had", "her", "really", "that", "very"}
"""Words that sound English says twice running."""


def mark_of(part: Part) -> float | None:
    """The mark for a language model, wherever its files lie, or None if it has none."""
    return MARKS.get(file_digest(part.fetch() / "model.safetensors"))


def likelihood(surprisals: np.ndarray) -> np.ndarray:
    """(sentences, 2), as `Fluency` gives them → (sentences,): log-probability, eased for length."""
    total, pieces = surprisals.T
    return -total / ((5 + pieces) / 6) ** 0.8


def stutters(words: Sequence[str]) -> bool:
    """Whether a word or a phrase comes twice running, as in "in a park in a park"."""
    return any(
        words[start : start + size] == words[start + size : start + 2 * size]
        and (size > 1 or words[start] not in _MAY_DOUBLE)
        for size in range(1, len(words) // 2 + 1)
        for start in range(len(words) - 2 * size + 1)
    )


def sensible(sentences: Sequence[Sequence[str]], surprisals: np.ndarray, mark: float) -> np.ndarray:
    """(sentences,): 1 or 0. An empty sentence has 0, and one too long for the model NaN."""
    verdicts = [
        np.nan if words and np.isnan(score) else score >= mark and not stutters(words)
        for words, score in zip(sentences, likelihood(surprisals), strict=True)
    ]
    return np.array(verdicts, float)
