"""Training trees as the arrays that the compact parser learns from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from syncap.storage.digests import stable_number
from syncap.syntax.card import Card
from syncap.syntax.cleaning import common_nouns
from syncap.syntax.compact import Encoder, Pieces, padded
from syncap.syntax.trees import Tree

IGNORED = -100
RARE_CHAIN = 10
"""Phrases stacked over the same words fewer times than this are learnt as the outermost one."""
MASKED_SHARE = 0.04
"""The share of pieces hidden in training, so that the parser copes with unknown words."""


class Example(NamedTuple):
    pieces: Pieces
    tags: list[int]
    chains: np.ndarray
    """(words, words): at [i, j], the chain over words i to j. Ignored below the diagonal."""


def label_sets(trees: Sequence[Tree]) -> tuple[list[str], list[str]]:
    """The tags and the chains of a `Card`."""
    counts = Counter(chain for tree in trees for chain in _chains(tree).values())
    chains = {chain if n >= RARE_CHAIN else chain.split()[-1] for chain, n in counts.items()}
    return sorted({tag for tree in trees for tag in tree.tags()}), ["", *sorted(chains)]


def make_examples(trees: Sequence[Tree], encoder: Encoder, card: Card) -> Iterator[Example]:
    """The examples of one treebank."""
    tag_ids = {tag: index for index, tag in enumerate(card.tags)}
    chain_ids = {chain: index for index, chain in enumerate(card.chains)}
    usual_tags = common_nouns(trees)
    for tree in trees:
        words, tags = tree.words(), tree.tags()
        if tags[0].startswith("NNP") and tags[1:2] != ["NNP"]:
            tags[0] = usual_tags.get(words[0], tags[0])
        if stable_number(*words) % 4 == 0:
            words = _without_apostrophes(words)
        chains = np.tri(len(words), k=-1, dtype=np.int16) * IGNORED
        for span, chain in _chains(tree).items():
            chains[span] = chain_ids.get(chain) or chain_ids[chain.split()[-1]]
        yield Example(encoder.split(words), [tag_ids[tag] for tag in tags], chains)


def epoch_batches(
    examples: Sequence[Example], most_pieces: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Shuffled batches of indices of like length. Their number does not depend on `rng`."""
    lengths = np.array([len(example.pieces.ids) for example in examples])
    order = np.lexsort((rng.random(len(lengths)), lengths))
    cuts = [0]
    for position, length in enumerate(lengths[order].tolist()):
        if position > cuts[-1] and (position + 1 - cuts[-1]) * length > most_pieces:
            cuts.append(position)
    batches = np.split(order, cuts[1:])
    return [batches[index] for index in rng.permutation(len(batches))]


def collate(
    examples: Sequence[Example], mask: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The three inputs of `SpanParser`, then the targets of its two outputs."""
    pieces = padded([example.pieces.ids for example in examples], -1)
    present = pieces >= 0
    pieces[~present | (rng.random(pieces.shape) < MASKED_SHARE)] = mask
    tags = padded([example.tags for example in examples], IGNORED)
    chains = np.full((*tags.shape, tags.shape[1]), IGNORED, np.int64)
    for target, example in zip(chains, examples, strict=True):
        target[: len(example.tags), : len(example.tags)] = example.chains
    return pieces, present, padded([e.pieces.fences for e in examples], 1), tags, chains


def _chains(tree: Tree) -> dict[tuple[int, int], str]:
    """The chain over each phrase's first and last word."""
    chains: dict[tuple[int, int], str] = {}
    for start, end, label in tree.phrases():
        chains[start, end - 1] = f"{chains.get((start, end - 1), '')} {label}".lstrip()
    return chains


def _without_apostrophes(words: list[str]) -> list[str]:
    """`man s` and `don t`, as corpora such as MSR-VTT write them."""
    following = [*words[1:], ""]
    return [
        "t" if word == "n't" else word.lstrip("'") + "n" * (after == "n't")
        for word, after in zip(words, following, strict=True)
    ]
