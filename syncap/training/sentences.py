"""Sentences as flat arrays of ids, from which a batch is cut with no loop over its words."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from syncap.models.interface import PAD, Sentences, Spelling
from syncap.training.settings import Needs
from syncap.words.vocabulary import Vocabulary

_WORD_ENDS = 12
"""A longer word is spelt by this many characters from each end, where its affixes are."""


def to_device(array: np.ndarray, device: str) -> Tensor:
    """A tensor on `device`. The copy to a GPU does not wait for the work queued there."""
    tensor = torch.from_numpy(array)
    return tensor if device == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class _Ragged:
    """A column of lists of strings, numbered by `ids`."""

    def __init__(self, column: pa.ChunkedArray, ids: Callable[[list[str]], Sequence[int]]) -> None:
        flat = pc.list_flatten(column)
        distinct = flat.unique()
        numbers = np.array(ids(distinct.to_pylist()), np.int32)
        self.values = numbers[pc.index_in(flat, distinct).to_numpy()]
        self.lengths = pc.list_value_length(column).to_numpy().astype(np.int64)
        self.starts = self.lengths.cumsum() - self.lengths

    def take(self, rows: np.ndarray) -> np.ndarray:
        """(rows, longest), padded with PAD."""
        places = np.arange(self.lengths[rows].max())
        inside = places < self.lengths[rows, None]
        padded = np.full(inside.shape, PAD, np.int64)
        padded[inside] = self.values[(self.starts[rows, None] + places)[inside]]
        return padded


class WordReplacer:
    """SCVC §3.1: each word may give way to one drawn from its tag's pool."""

    def __init__(self, vocabulary: Vocabulary, chance: float, power: float) -> None:
        self.chance = chance
        pools = vocabulary.pools()
        self.pooled = np.array([tag in pools for tag in vocabulary.tags.items])
        words, bounds = [0], [0.0]
        for number in np.flatnonzero(self.pooled).tolist():
            pool = pools[vocabulary.tags[number]]
            weights = np.power(list(pool.values()), float(power)).cumsum()
            words += vocabulary.words.ids(pool)
            bounds += list(number + weights / weights[-1])
        # Tag t's words share the interval (t, t + 1], so that one search draws for every tag.
        self.words, self.bounds = np.array(words), np.array(bounds)

    def __call__(self, words: np.ndarray, tags: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chosen = self.pooled[tags] & (rng.random(words.shape) < self.chance)
        points = tags[chosen] + 1 - rng.random(chosen.sum())
        replaced = words.copy()
        replaced[chosen] = self.words[np.searchsorted(self.bounds, points)]
        return replaced


class SentenceSet:
    """A table's `tokens`, with `pos` and `syntax_tokens` where `needs` asks for them.

    A word's *type* is its id, or a number past the vocabulary that keeps its own spelling.
    """

    def __init__(self, table: pa.Table, vocabulary: Vocabulary, needs: Needs) -> None:
        self._vocabulary, self._needs = vocabulary, needs
        self._texts = list(vocabulary.words.items)
        self._types = _Ragged(table["tokens"], self._number_types)
        self._words = np.array(vocabulary.words.ids(self._texts))
        self._words[PAD] = PAD
        self._spelt = np.zeros((len(self._texts), 2 * _WORD_ENDS), np.int32)
        if needs.tags or needs.replacement:
            self._tags = _Ragged(table["pos"], vocabulary.tags.ids)
        if needs.syntax:
            self._syntax = _Ragged(table["syntax_tokens"], vocabulary.syntax.ids)
        if needs.replacement:
            self._replace = WordReplacer(vocabulary, needs.replacement, needs.replacement_power)

    def __len__(self) -> int:
        return len(self._types.lengths)

    def take(
        self, rows: np.ndarray, device: str, rng: np.random.Generator | None = None
    ) -> Sentences:
        """Some rows. Only with `rng`, which training gives, are words replaced."""
        needs, types = self._needs, self._types.take(rows)
        seen = types
        if needs.replacement and rng is not None:
            seen = self._replace(types, self._tags.take(rows), rng)
        return Sentences(
            words=to_device(self._words[types], device),
            lengths=to_device(self._types.lengths[rows], device),
            tags=to_device(self._tags.take(rows), device) if needs.tags else None,
            syntax=to_device(self._syntax.take(rows), device) if needs.syntax else None,
            spelling=self._spell(seen, device) if needs.spelling else None,
        )

    def _number_types(self, texts: list[str]) -> list[int]:
        known = self._vocabulary.words.index
        unseen = [text for text in texts if text not in known]
        numbers = {text: number for number, text in enumerate(unseen, len(self._texts))}
        self._texts += unseen
        return [known.get(text) or numbers[text] for text in texts]

    def _spell(self, types: np.ndarray, device: str) -> Spelling:
        inside = types != PAD
        distinct, inverse = np.unique(types[inside], return_inverse=True)
        for number in distinct[self._spelt[distinct, 0] == PAD]:
            text = self._texts[number]
            text = text[:_WORD_ENDS] + text[_WORD_ENDS:][-_WORD_ENDS:]
            self._spelt[number, : len(text)] = self._vocabulary.characters.ids(text)
        characters = self._spelt[distinct].astype(np.int64)
        lengths = (characters != PAD).sum(axis=1)
        places = np.zeros_like(types)
        places[inside] = inverse
        arrays = (places, characters[:, : lengths.max()].copy(), lengths, self._words[distinct])
        return Spelling(*(to_device(array, device) for array in arrays))
