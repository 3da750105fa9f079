"""Turning rows of a sentence table into a batch's tensors."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from syncap.models.interface import PAD, Sentences, Spelling
from syncap.syntax.compact import padded
from syncap.training.settings import Needs
from syncap.words.vocabulary import Symbols, Vocabulary

_WORD_ENDS = 12
"""A longer word is spelt by this many characters from each end, where its affixes are."""


def to_device(array: np.ndarray, device: str) -> Tensor:
    """A tensor on `device`. The copy to a GPU does not wait for the work queued there."""
    tensor = torch.from_numpy(array)
    return tensor if device == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class WordReplacer:
    """SCVC §3.1: each word may give way to one drawn from its tag's pool."""

    def __init__(self, vocabulary: Vocabulary, chance: float, power: float) -> None:
        self.chance = chance
        pools = vocabulary.pools()
        self.pooled = np.array([tag in pools for tag in vocabulary.tags.items])
        words, bounds = [""], [0.0]
        for number in np.flatnonzero(self.pooled).tolist():
            pool = pools[vocabulary.tags[number]]
            weights = np.power(list(pool.values()), float(power)).cumsum()
            words += pool
            bounds += list(number + weights / weights[-1])
        # Tag t's words share the interval (t, t + 1], so that one search draws for every tag.
        self.words, self.bounds = words, np.array(bounds)

    def __call__(
        self, sentences: list[list[str]], tags: np.ndarray, rng: np.random.Generator
    ) -> list[list[str]]:
        chosen = self.pooled[tags] & (rng.random(tags.shape) < self.chance)
        drawn = np.searchsorted(self.bounds, tags[chosen] + 1 - rng.random(chosen.sum()))
        replaced = [[*words] for words in sentences]
        for (row, place), at in zip(np.argwhere(chosen).tolist(), drawn.tolist(), strict=True):
            replaced[row][place] = self.words[at]
        return replaced


class SentenceSet:
    """A table's `tokens`, with `pos` and `syntax_tokens` where `needs` asks for them."""

    def __init__(self, table: pa.Table, vocabulary: Vocabulary, needs: Needs) -> None:
        self._table, self._vocabulary, self._needs = table.combine_chunks(), vocabulary, needs
        if needs.replacement:
            self._replace = WordReplacer(vocabulary, needs.replacement, needs.replacement_power)

    def __len__(self) -> int:
        return len(self._table)

    def take(
        self, rows: np.ndarray, device: str, rng: np.random.Generator | None = None
    ) -> Sentences:
        """Some rows. Only with `rng`, which training gives, are words replaced."""
        needs, known, table = self._needs, self._vocabulary, self._table.take(rows)

        def ids(column: str, symbols: Symbols) -> np.ndarray:
            return padded([symbols.ids(row) for row in table[column].to_pylist()], PAD)

        seen = tokens = table["tokens"].to_pylist()
        if needs.replacement and rng is not None:
            seen = self._replace(tokens, ids("pos", known.tags), rng)
        return Sentences(
            words=to_device(ids("tokens", known.words), device),
            lengths=to_device(np.array([len(words) for words in tokens]), device),
            tags=to_device(ids("pos", known.tags), device) if needs.tags else None,
            syntax=to_device(ids("syntax_tokens", known.syntax), device) if needs.syntax else None,
            spelling=_spell(seen, known, device) if needs.spelling else None,
        )


def _spell(sentences: list[list[str]], known: Vocabulary, device: str) -> Spelling:
    types: dict[str, int] = {}
    places = [[types.setdefault(word, len(types)) for word in words] for words in sentences]
    spelt = [known.characters.ids(w[:_WORD_ENDS] + w[_WORD_ENDS:][-_WORD_ENDS:]) for w in types]
    arrays = padded(places, 0), padded(spelt, PAD), [*map(len, spelt)], known.words.ids(types)
    return Spelling(*(to_device(np.asarray(array), device) for array in arrays))
