"""From the scores of tags and spans to the best tree under a grammar, by a pruned chart."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from syncap.syntax.grammar import Grammar
from syncap.syntax.trees import ROOT, Tree

TAGS_PER_WORD = 3
TAG_WEIGHT = 2.0
"""Against a span's log-odds: the grammar should seldom overrule the tagger."""
LEAST_LOG_ODDS = -6.0
"""The chart leaves out a phrase that is this much less likely than having none."""
MOST_PHRASES_PER_WORD = 12
"""It keeps the likeliest, so that a network in doubt of everything is still quick."""


def best_trees(
    sentences: Sequence[Sequence[str]], tags: np.ndarray, spans: np.ndarray, grammar: Grammar
) -> list[Tree]:
    """The best tree of each sentence. A sentence is always under at least one phrase.

    The logits are `tags` (batch, words, tags) and `spans` (batch, spans, chains), with the spans'
    first and last words in the order of `np.triu_indices(words)`. Padding is never read.
    """
    first, last = np.triu_indices(tags.shape[1])
    trees = []
    for words, tag_logits, span_logits in zip(sentences, tags, spans, strict=True):
        real = last < len(words)
        tagged = _tag_items(tag_logits[: len(words)])
        start, end, chain, odds = _phrase_items(span_logits[real], first[real], last[real] + 1)
        phrases = start, end, chain + tags.shape[2], odds
        items = [np.concatenate(column) for column in zip(tagged, phrases, strict=True)]
        trees.append(_best_tree(words, items, grammar))
    return trees


def _tag_items(logits: np.ndarray) -> tuple[np.ndarray, ...]:
    """The start, end, tag and score of each word's likeliest tags."""
    tags = np.argsort(-logits)[:, :TAGS_PER_WORD]
    words = np.arange(len(tags)).repeat(tags.shape[1])
    return words, words + 1, tags.ravel(), TAG_WEIGHT * logits[words, tags.ravel()]


def _phrase_items(
    logits: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The start, end, chain less one, and log-odds against no phrase, of the likeliest phrases."""
    length = ends[-1]
    odds = logits[:, 1:] - logits[:, :1]
    odds[length - 1] -= odds[length - 1].max()  # The whole sentence can't go without a phrase.
    spans, chains = np.nonzero(odds > LEAST_LOG_ODDS)
    ranked = np.lexsort((-odds[spans, chains], spans != length - 1))
    kept = ranked[: MOST_PHRASES_PER_WORD * length]
    spans, chains = spans[kept], chains[kept]
    return starts[spans], ends[spans], chains, odds[spans, chains]


def _best_tree(words: Sequence[str], items: Sequence[np.ndarray], grammar: Grammar) -> Tree:
    order = np.lexsort((-items[0], items[1]))
    starts, ends, symbols, scores = (column[order] for column in items)
    inner, outer = grammar.inner[symbols], grammar.outer[symbols]
    totals = scores + grammar.unary[symbols]
    before = _fill(starts, ends, inner, outer, totals, grammar.rules)
    whole = (ends - starts == len(words)) & (inner >= 0)

    def build(item: int) -> Tree:
        labels = grammar.symbols[symbols.item(item)]
        children, child = list[Tree](), item
        while (child := before.item(item, child)) >= 0:
            children.insert(0, build(child))
        tree = Tree(labels[0], tuple(children), None if children else words[starts.item(item)])
        for label in labels[1:]:
            tree = Tree(label, (tree,))
        return tree

    best = np.where(whole, totals + grammar.top[symbols], -np.inf).argmax()
    return Tree(ROOT, (build(int(best)),))


@njit(cache=True, nogil=True)
def _fill(
    starts: np.ndarray,
    ends: np.ndarray,
    inner: np.ndarray,
    outer: np.ndarray,
    totals: np.ndarray,
    rules: np.ndarray,
) -> np.ndarray:
    """Find each phrase's best children by Viterbi's algorithm, and add their score to its total.

    The items are in the order of their ends, narrow ones first, and a tag before a phrase.
    Gives the child before each [phrase, child], or -1. At [phrase, phrase] is its last child.
    """
    count, edge = len(starts), len(rules) - 1
    before = np.full((count, count), -1, np.int16)
    paths = np.empty(count)
    ending = np.zeros(ends[-1] + 2, np.int64)  # The first item that ends at each position.
    for item in range(count):
        ending[ends[item] + 1] = item + 1
    for phrase in range(count):
        if inner[phrase] < 0:
            continue
        start, follows = starts[phrase], rules[inner[phrase]]
        for item in range(ending[start + 1], phrase + 1):
            paths[item], closing = -np.inf, item == phrase
            alike = starts[item] == start and ends[item] == ends[phrase] and inner[item] >= 0
            if not closing and (starts[item] < start or alike):
                continue
            at, label = (ends[item], edge) if closing else (starts[item], outer[item])
            if at == start:
                paths[item] = follows[edge, label] + totals[item]
                continue
            for earlier in range(ending[at], min(ending[at + 1], item)):
                path = paths[earlier] + follows[outer[earlier], label] + totals[item]
                if path > paths[item]:
                    paths[item], before[phrase, item] = path, earlier
        totals[phrase] = paths[phrase]
    return before
