"""Tokenized sentences that belong to clips, and their n-grams as sorted arrays."""

import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np

from syncap.storage.digests import stable_number
from syncap.syntax.tokens import tokenize

Sentence = Sequence[Any]
"""Words, or word ids."""

ORDERS = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MATCHES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Ngrams:
    """An entry for each distinct n-gram of each sentence, for one n, sorted by `key`."""

    gram: np.ndarray
    """A 64-bit hash of the words."""
    key: np.ndarray
    """`gram` plus the clip's number: equal only for the same n-gram in the same clip."""
    sentence: np.ndarray
    count: np.ndarray

    def matches(self, other: Ngrams) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All pairs of entries, here and in `other`, with equal keys, in chunks of bounded size."""
        first = np.searchsorted(other.key, self.key, "left")
        sizes = np.searchsorted(other.key, self.key, "right") - first
        starts = np.cumsum(sizes) - sizes
        cuts = np.flatnonzero(np.diff(starts // _MATCHES_AT_ONCE)) + 1
        for entries in np.split(np.arange(len(sizes)), cuts):
            if len(ours := np.repeat(entries, sizes[entries])):
                yield ours, first[ours] + np.arange(len(ours)) - (starts[ours] - starts[ours[0]])


class Sentences:
    """Sentences, each with the number of its clip."""

    def __init__(self, words: Sequence[Sentence], clip: Sequence[int] | np.ndarray) -> None:
        self.words = words
        self.clip = np.asarray(clip, np.int64)
        self.lengths = np.fromiter(map(len, words), np.int64, len(words))

    @classmethod
    def grouped(cls, groups: Iterable[Sequence[Sentence]]) -> Self:
        """From a list of sentences for each clip."""
        groups = list(groups)
        clip = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return cls(list(chain.from_iterable(groups)), clip)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def per_clip(self) -> np.ndarray:
        """(clips,): how many sentences each clip has."""
        return np.bincount(self.clip)

    @cached_property
    def groups(self) -> list[list[Sentence]]:
        """Each clip's distinct sentences, in order."""
        groups: list[dict[Sentence, None]] = [{} for _ in self.per_clip]
        for words, clip in zip(self.words, self.clip.tolist(), strict=True):
            groups[clip][tuple(words)] = None
        return [list(group) for group in groups]

    @cached_property
    def ngrams(self) -> list[Ngrams]:
        """The n-grams for n = 1 to 4."""
        hashes = np.fromiter(map(_word_hash, chain.from_iterable(self.words)), np.uint64)
        owner = np.repeat(np.arange(len(self)), self.lengths)
        room = np.cumsum(self.lengths)[owner] - np.arange(len(owner))
        at, grams, orders = np.arange(len(owner)), np.zeros_like(hashes), []
        for offset in range(ORDERS):
            fits = room[at] > offset
            at = at[fits]
            grams = grams[fits] * _MULTIPLIER + hashes[at + offset]
            orders.append(self._counted(grams, owner[at]))
        return orders

    def _counted(self, grams: np.ndarray, owner: np.ndarray) -> Ngrams:
        keys = grams + self.clip[owner].astype(np.uint64)
        order = np.argsort(keys, kind="stable")
        keys, owner = keys[order], owner[order]
        new = np.ones(len(keys), bool)
        new[1:] = (keys[1:] != keys[:-1]) | (owner[1:] != owner[:-1])
        first = np.flatnonzero(new)
        counts = np.diff(first, append=len(keys))
        return Ngrams(grams[order[first]], keys[first], owner[first], counts)


@lru_cache(maxsize=1 << 18)
def _word_hash(word: Hashable) -> int:
    return stable_number(word)


def tokenized(texts: Iterable[str]) -> list[tuple[str, ...]]:
    """Each text's words. Equal texts, and equal words, share their memory."""
    texts = list(texts)
    words = {text: tuple(map(sys.intern, tokenize(text))) for text in set(texts)}
    return [words[text] for text in texts]


class Outputs:
    """A system's captions, with a clip's repeats scored once. Clips run from 0 with no gap."""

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
