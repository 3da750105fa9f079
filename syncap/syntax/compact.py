"""The compact parser: word pieces, a network's scores, then the chart."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from syncap.syntax.card import Card
from syncap.syntax.chart import best_trees
from syncap.syntax.encoder import Encoder, Pieces, padded
from syncap.syntax.trees import Tree

BATCH_PIECES = 512

Scorer = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]
"""From pieces (batch, pieces) and fences (batch, words + 1) to the logits of `best_trees`."""


@dataclass(frozen=True)
class CompactParser:
    encoder: Encoder
    card: Card
    score: Scorer
    threads: int = 1

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """A tree for each sentence of 1 to `MOST_WORDS` words."""
        split = [self.encoder.split(words) for words in sentences]

        def parse_batch(rows: list[int]) -> Iterator[tuple[int, Tree]]:
            pieces = np.array([split[row].ids for row in rows], np.int64)
            tags, spans = self.score(pieces, padded([split[row].fences for row in rows], 1))
            trees = best_trees([sentences[row] for row in rows], tags, spans, self.card)
            return zip(rows, trees, strict=True)

        with ThreadPoolExecutor(self.threads) as pool:
            found = dict(pair for pairs in pool.map(parse_batch, _batches(split)) for pair in pairs)
        return [found[row] for row in range(len(sentences))]


def _batches(split: Sequence[Pieces]) -> Iterator[list[int]]:
    """Sentences with equally many pieces: with no padding, none can sway another's tree."""
    by_length = defaultdict(list)
    for row, pieces in enumerate(split):
        by_length[len(pieces.ids)].append(row)
    for length, rows in by_length.items():
        size = BATCH_PIECES // length
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
