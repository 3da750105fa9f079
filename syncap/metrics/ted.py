"""TED: Zhang and Shasha's tree edit distance between parses without their words (SCVC §4.2).

English trees branch to the right, where the algorithm is at its slowest. Mirroring both trees
keeps their distance, and the mirror image's post-order is just the brackets read backwards.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from syncap.errors import SyncapError
from syncap.metrics.registry import METRICS
from syncap.metrics.scorecard import Scorecard

_OPEN, _CLOSE, _SPACE, _S = b"() S"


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
    encoded = [tree.encode() for tree in numbers]
    text = np.frombuffer(b"".join(encoded), np.uint8)
    ends = np.cumsum([len(tree) for tree in encoded])
    room = np.count_nonzero(text == _OPEN) + len(encoded)
    labels, sizes = np.zeros(room, np.int64), np.zeros(room, np.int32)
    starts = np.zeros(len(encoded) + 1, np.int64)
    if (broken := _read(text, ends, strict, labels, sizes, starts)) >= 0:
        raise SyncapError(f"Not a tree, since its brackets don't match: {list(numbers)[broken]!r}")
    longest = np.diff(starts).max() + 1
    tables = np.zeros((2, longest, longest), np.int32)
    distances = np.zeros(len(pairs), np.int32)
    keyroots = np.zeros(room, np.bool_)
    _mark_keyroots(sizes, starts, keyroots)
    _distances(labels, sizes, keyroots, starts, np.array(list(pairs)), tables, distances)
    return distances[rows]


@njit(cache=True)
def _read(
    text: np.ndarray,
    ends: np.ndarray,
    strict: bool,
    labels: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
) -> int:
    """Fill in each tree's label hashes and subtree sizes, in its mirror image's post-order.

    A further root goes above each tree, in case splicing leaves a forest. Returns the number of
    the first tree that is broken, or -1.
    """
    opened = np.empty(len(labels), np.int64)
    begin = nodes = 0
    for tree in range(len(ends)):
        depth = label = length = 0
        for at in range(ends[tree] - 1, begin - 1, -1):
            byte = text[at]
            if byte == _CLOSE:
                if depth == len(opened):
                    return tree
                opened[depth] = nodes
                depth += 1
            elif byte == _OPEN:
                if depth == 0:
                    return tree
                depth -= 1
                if strict or length != 1 or label != _S:
                    labels[nodes], sizes[nodes] = label, nodes - opened[depth] + 1
                    nodes += 1
            if byte <= _SPACE or byte in (_OPEN, _CLOSE):
                label = length = 0
            else:
                label, length = label * 1099511628211 + byte, length + 1
        if depth:
            return tree
        labels[nodes], sizes[nodes] = -1, nodes - starts[tree] + 1
        nodes += 1
        begin, starts[tree + 1] = ends[tree], nodes
    return -1


@njit(cache=True)
def _mark_keyroots(sizes: np.ndarray, starts: np.ndarray, keyroots: np.ndarray) -> None:
    """A keyroot is the highest of the nodes that share a leftmost leaf."""
    taken = np.zeros_like(keyroots)
    for node in range(starts[-1] - 1, -1, -1):
        leaf = node - sizes[node] + 1
        keyroots[node], taken[leaf] = not taken[leaf], True


@njit(cache=True)
def _distances(
    labels: np.ndarray,
    sizes: np.ndarray,
    keyroots: np.ndarray,
    starts: np.ndarray,
    pairs: np.ndarray,
    tables: np.ndarray,
    distances: np.ndarray,
) -> None:
    trees, forests = tables[0], tables[1]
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
