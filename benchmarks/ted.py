"""Tree edit distance beside the zss package, from bracket strings to distances."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import zss

from benchmarks.harness import Case
from syncap.metrics.ted import tree_distances
from syncap.syntax.trees import Tree, read_tree


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    with gzip.open(data / "treebanks" / "snli.txt.gz", "rt", encoding="utf-8") as file:
        trees = [line.strip() for line in file if "(ROOT" in line]
    count, few = (3000, 60) if size == "small" else (59_800, 300)
    first = [trees[row % len(trees)] for row in range(count)]
    second = [trees[(7919 * row + row // len(trees) + 1) % len(trees)] for row in range(count)]
    tree_distances(first[:2], second[:2])
    yield Case(
        "TED",
        "pairs",
        count,
        ours=lambda: tree_distances(first, second, strict=True),
        baseline=lambda: list(map(_zss_distance, first[:few], second[:few], strict=True)),
        baseline_name="zss",
        baseline_amount=few,
        target=500,
        check=lambda ours, plain: f"{(ours[:few] == plain).sum()} of {few} equal",
    )


def _zss_distance(first: str, second: str) -> float:
    def node(tree: Tree) -> zss.Node:
        return zss.Node(tree.label, [node(child) for child in tree.children])

    return zss.simple_distance(
        node(read_tree(first)), node(read_tree(second)), label_dist=lambda a, b: int(a != b)
    )
