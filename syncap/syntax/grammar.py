"""A treebank grammar of first order: which child follows which, in each kind of phrase.

The network scores spans one by one. Where a phrase's end is in doubt, its probability is shared
among several spans, none of which beats having no phrase, and its words would be left bare under
the phrase above. The grammar makes such a tree cost more than one with the likeliest of them.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from syncap.errors import SyncapError
from syncap.syntax.card import Card
from syncap.syntax.trees import ROOT, Tree

EDGE = "#"
"""What stands before a phrase's first child and after its last."""

# Against the network's log-odds. They were chosen on the treebanks' validation parts.
RULE_WEIGHT = 0.3
UNSEEN_RULE = -8.0
PHRASE_BONUS = 0.6


@dataclass(frozen=True)
class Grammar:
    """The scores that the chart adds to the network's. Labels are numbered, with `EDGE` last."""

    rules: np.ndarray
    """(parent, child, next child)."""
    symbols: list[list[str]]
    """The card's tags and then its chains, each as its labels. The rest has a value for each."""
    inner: np.ndarray
    """A chain's innermost label, or -1 for a tag."""
    outer: np.ndarray
    unary: np.ndarray
    """The score of the rules inside a chain."""
    top: np.ndarray
    """Its score as the root's child."""

    @classmethod
    def of(cls, card: Card, counts: Mapping[str, int]) -> Grammar:
        """From what `count_rules` gave. With no counts, every tree scores 0."""
        symbols = [symbol.split() for symbol in (*card.tags, *card.chains[1:])]
        labels = [*sorted({label for symbol in symbols for label in symbol}), ROOT, EDGE]
        index = {label: number for number, label in enumerate(labels)}
        seen, rules = np.zeros((2, *[len(labels)] * 3))
        for rule, count in counts.items():
            parent, child, following = rule.split()
            if index.keys() >= {parent, child, following}:  # A rare label may be in no chain.
                seen[index[parent], index[child], index[following]] = count
        if counts:
            shares = seen.clip(min=1) / seen.sum(-1, keepdims=True).clip(min=1)
            rules = np.where(seen, RULE_WEIGHT * np.log(shares), UNSEEN_RULE)
            rules[:, index[EDGE]] += PHRASE_BONUS

        def stacked(chain: Sequence[str]) -> float:
            steps = (step for child, parent in pairwise(chain) for step in _steps(parent, [child]))
            return float(sum(rules[*map(index.get, step)] for step in steps))

        inner, outer = (np.array([index[symbol[end]] for symbol in symbols]) for end in (0, -1))
        inner[: len(card.tags)] = -1
        unary = np.array([stacked(symbol) for symbol in symbols])
        top = np.array([stacked([symbol[-1], ROOT]) for symbol in symbols])
        return cls(rules, symbols, inner, outer, unary, top)

    @classmethod
    def read(cls, card: Card, path: Path | None) -> Grammar:
        try:
            return cls.of(card, json.loads(path.read_bytes()) if path else {})
        except (ValueError, TypeError, AttributeError) as error:
            raise SyncapError(f"{path} is damaged ({error}). Copy or train it again.") from error


def count_rules(trees: Iterable[Tree]) -> dict[str, int]:
    """How often each "parent child next-child" occurs, as in "PP IN NP" and "PP NP #"."""
    nodes = (node for tree in trees for node in tree.walk() if node and node.children)
    steps = (
        step for node in nodes for step in _steps(node.label, [c.label for c in node.children])
    )
    return dict(sorted(Counter(map(" ".join, steps)).items()))


def _steps(parent: str, children: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    return ((parent, *pair) for pair in pairwise([EDGE, *children, EDGE]))
