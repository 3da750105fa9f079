"""From the scores of spans to the best tree, by the CKY algorithm."""

from collections.abc import Sequence

import numpy as np

from syncap.syntax.card import Card
from syncap.syntax.trees import ROOT, Tree


def best_trees(
    sentences: Sequence[Sequence[str]], tags: np.ndarray, spans: np.ndarray, card: Card
) -> list[Tree]:
    """The likeliest tree of each sentence. A sentence is always under at least one phrase.

    The logits are `tags` (batch, words, tags) and `spans` (batch, spans, chains), with the spans'
    first and last words in the order of `np.triu_indices(words)`. Padding is never read.
    """
    batch, length, _ = tags.shape
    first, last = np.triu_indices(length)
    best = spans[..., 1:].argmax(-1) + 1
    gain = np.take_along_axis(spans, best[..., None], -1)[..., 0] - spans[..., 0]
    gains = np.zeros((batch, length, length), np.float32)
    gains[:, first, last - first] = gain.clip(min=0)
    chains = np.zeros((batch, length, length), np.int64)
    whole = (first == 0) & (last + 1 == np.array([len(words) for words in sentences])[:, None])
    chains[:, first, last - first] = np.where((gain > 0) | whole, best, 0)
    rows = zip(sentences, tags.argmax(-1).tolist(), chains, _best_splits(gains), strict=True)
    return [_build(*row, card) for row in rows]


def _best_splits(gains: np.ndarray) -> np.ndarray:
    """The width, less one, of each span's left part. Both arrays are [batch, first, width - 1]."""
    length = gains.shape[1]
    by_first, by_last = gains.copy(), gains.copy()
    splits = np.zeros(gains.shape, np.int64)
    for extra in range(1, length):
        count = length - extra
        totals = by_first[:, :count, :extra] + by_last[:, extra:, extra - 1 :: -1]
        splits[:, :count, extra] = totals.argmax(-1)
        by_first[:, :count, extra] += totals.max(-1)
        by_last[:, extra:, extra] = by_first[:, :count, extra]
    return splits


def _build(
    words: Sequence[str], tags: list[int], chains: np.ndarray, splits: np.ndarray, card: Card
) -> Tree:
    def nodes(first: int, extra: int) -> tuple[Tree, ...]:
        if extra:
            left = splits.item(first, extra)
            found = nodes(first, left) + nodes(first + left + 1, extra - left - 1)
        else:
            found = (Tree(card.tags[tags[first]], (), words[first]),)
        for label in card.chains[chains.item(first, extra)].split():
            found = (Tree(label, found),)
        return found

    return Tree(ROOT, nodes(0, len(words) - 1))
