"""TED: Zhang and Shasha's tree edit distance between parses without their words (SCVC §4.2).

English trees branch to the right, where the algorithm is at its slowest. Mirroring both trees
keeps their distance, and the mirror image's post-order is just the brackets read backwards.
"""

import re
from collections.abc import Sequence

import numpy as np
from numba import njit

from syncap.errors import SyncapError
from syncap.metrics.registry import METRICS
from syncap.metrics.scorecard import Scorecard

_BRACKETS = re.compile(r"\)|\([^\s()]*")
"""A closing bracket, or an opening one with its label."""


def measure(card: Scorecard) -> None:
    variants = {"ted": card.trees, "ted_strict": card.trees, "ted_second": card.second_trees}
    for name, trees in variants.items():
        if not trees:
            continue
        pairs = {row: (ours, theirs) for row, (ours, theirs) in enumerate(trees) if ours and theirs}
        ours, theirs = ([pair[side] for pair in pairs.values()] for side in (0, 1))
        distances = np.full(len(trees), np.nan)
        distances[list(pairs)] = tree_distances(ours, theirs, strict=name == "ted_strict")
        card.add_pooled(name, distances)
        if (lost := len(trees) - len(pairs)) and name != "ted_strict":
            card.signature[f"{name}_pairs"] = str(len(pairs))
            card.notes.append(
                f"{METRICS[name].label} leaves out {lost} of {len(trees)} pairs, whose output or "
                "exemplar has no parse: it is over-long, or the exemplar holds no word."
            )


def tree_distances(
    trees_a: Sequence[str], trees_b: Sequence[str], strict: bool = False
) -> np.ndarray:
    """(pairs,): the unit-cost distances between bracket trees whose leaves are `(TAG word)`.

    Unless `strict`, nodes labelled exactly `S` are spliced out, as in the paper's program.
    """
    numbers: dict[str, int] = {}
    pairs: dict[tuple[int, int], int] = {}
    rows = [
        pairs.setdefault(
            (numbers.setdefault(a, len(numbers)), numbers.setdefault(b, len(numbers))), len(pairs)
        )
        for a, b in zip(trees_a, trees_b, strict=True)
    ]
    if not rows:
        return np.zeros(0, np.int32)
    nodes = [_mirrored_postorder(tree, strict) for tree in numbers]
    labels, sizes = np.concatenate(nodes, axis=1)
    starts = np.cumsum([0, *(each.shape[1] for each in nodes)])
    # A keyroot is the highest of the nodes that share a leftmost leaf: the last in post-order.
    leaves, keyroots = np.arange(len(sizes)) - sizes, np.zeros(len(sizes), np.bool_)
    keyroots[::-1][np.unique(leaves[::-1], return_index=True)[1]] = True
    return _distances(labels, sizes, keyroots, starts, np.array(list(pairs)))[rows]


def _mirrored_postorder(tree: str, strict: bool) -> np.ndarray:
    """(2, nodes): each node's label, as a hash, and the size of its subtree.

    A further root goes above the tree, in case splicing leaves a forest.
    """
    labels: list[int] = []
    sizes, opened = [], []
    for bracket in reversed(_BRACKETS.findall(tree)):
        if bracket == ")":
            opened.append(len(labels))
        elif not opened:
            break
        elif strict or bracket != "(S":
            labels.append(hash(bracket))
            sizes.append(len(labels) - opened.pop())
        else:
            opened.pop()
    else:
        if not opened:
            return np.array([[*labels, -1], [*sizes, len(sizes) + 1]])
    raise SyncapError(f"Not a tree, since its brackets don't match: {tree!r}")


@njit(cache=True)
def _distances(
    labels: np.ndarray,
    sizes: np.ndarray,
    keyroots: np.ndarray,
    starts: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    longest, distances = np.diff(starts).max() + 1, np.zeros(len(pairs), np.int32)
    trees, forests = np.zeros((longest, longest), np.int32), np.zeros((longest, longest), np.int32)
    for edge in range(len(forests)):
        forests[0, edge] = forests[edge, 0] = edge
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        if a == b:
            continue
        start_a, end_a, start_b, end_b = starts[a], starts[a + 1], starts[b], starts[b + 1]
        for root_a in range(start_a, end_a):
            if not keyroots[root_a]:
                continue
            for root_b in range(start_b, end_b):
                if not keyroots[root_b]:
                    continue
                # forests[x, y]: the distance between the first x and y nodes under the two roots.
                for x in range(1, sizes[root_a] + 1):
                    i = root_a - sizes[root_a] + x
                    before_i, best = x - sizes[i], x
                    for y in range(1, sizes[root_b] + 1):
                        j = root_b - sizes[root_b] + y
                        before_j = y - sizes[j]
                        best = min(best, forests[x - 1, y]) + 1
                        if before_i == 0 and before_j == 0:
                            best = min(best, forests[x - 1, y - 1] + (labels[i] != labels[j]))
                            trees[i - start_a, j - start_b] = best
                        else:
                            subtrees = trees[i - start_a, j - start_b]
                            best = min(best, forests[before_i, before_j] + subtrees)
                        forests[x, y] = best
        distances[pair] = trees[end_a - start_a - 1, end_b - start_b - 1]
    return distances
