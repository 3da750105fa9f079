"""A system's outputs, arranged so that a caption that a clip repeats is scored once."""

import sys
from collections.abc import Iterable, Sequence

import numpy as np

from syncap.metrics.sentences import Sentences
from syncap.syntax.tokens import tokenize


def tokenized(texts: Iterable[str]) -> list[tuple[str, ...]]:
    """Each text's words. Equal texts, and equal words, share their memory."""
    texts = list(texts)
    words = {text: tuple(map(sys.intern, tokenize(text))) for text in set(texts)}
    return [words[text] for text in texts]


class Outputs:
    """Rows of captions with their clips' numbers, which run from 0 with no gap."""

    def __init__(self, words: Sequence[tuple[str, ...]], clip: np.ndarray) -> None:
        self.words, self.clip = words, clip
        rows = list(zip(clip.tolist(), words, strict=True))
        numbers = {row: number for number, row in enumerate(sorted(set(rows)))}
        self.distinct = Sentences([row[1] for row in numbers], [row[0] for row in numbers])
        self.of_row = np.array([numbers[row] for row in rows])
        """(rows,): each row's place in `distinct`."""
        self.repeats = np.bincount(self.of_row)

    def clip_means(self, values: np.ndarray) -> np.ndarray:
        """(distinct, k) → (clips, k): means over each clip's rows, so that clips weigh alike."""
        clip = self.distinct.clip
        shares = self.repeats / np.bincount(self.clip)[clip]
        return np.column_stack([np.bincount(clip, shares * column) for column in values.T])

    def clip_sums(self, values: np.ndarray) -> np.ndarray:
        """(rows, k) → (clips, k)."""
        return np.column_stack([np.bincount(self.clip, column) for column in values.T])

    def draws(self) -> np.ndarray:
        """(rows,): 0 for a clip's first row, 1 for its second, and so on."""
        order = np.argsort(self.clip, kind="stable")
        draws = np.empty_like(order)
        draws[order] = np.arange(len(order)) - np.searchsorted(self.clip[order], self.clip[order])
        return draws
