"""Constituency trees and their bracket notation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from syncap.errors import SyncapError

if TYPE_CHECKING:
    import pyarrow as pa

ROOT = "ROOT"
_PIECES = re.compile(r"[()]|[^\s()]+")


@dataclass(frozen=True, slots=True)
class Tree:
    """A phrase with its children, or a part-of-speech tag with its word."""

    label: str
    children: tuple[Tree, ...] = ()
    word: str | None = None

    def walk(self) -> Iterator[Tree | None]:
        """Each node where its bracket opens, and `None` where one closes."""
        pending: list[Tree | None] = [self]
        while pending:
            yield (node := pending.pop())
            if node is not None:
                pending.append(None)
                pending.extend(node.children[::-1])

    def leaves(self) -> list[Tree]:
        """The nodes that hold a word, from left to right."""
        return [node for node in self.walk() if node and node.word]

    def words(self) -> list[str]:
        return [node.word for node in self.walk() if node and node.word]

    def tags(self) -> list[str]:
        return [leaf.label for leaf in self.leaves()]

    def phrases(self) -> list[tuple[int, int, str]]:
        """(first word, last word + 1, label) of each phrase below this node, inner ones first."""
        found, position = [], 0
        opened: list[tuple[int, Tree]] = []
        for node in self.walk():
            if node:
                opened.append((position, node))
                position += bool(node.word)
                continue
            start, closed = opened.pop()
            if closed.children and opened:
                found.append((start, position, closed.label))
        return found

    def __str__(self) -> str:
        parts = []
        for node in self.walk():
            if node is None:
                parts.append(")")
            elif node.word:
                parts.append(f" ({node.label} {escape(node.word)}")
            else:
                parts.append(f" ({node.label}")
        return "".join(parts)[1:]


class Exemplar(NamedTuple):
    """A sentence to imitate. `tags` and `tree` may be empty unless the system `reads_trees`."""

    tokens: Sequence[str]
    tags: Sequence[str] = ()
    tree: str = ""

    @classmethod
    def of_table(cls, table: pa.Table) -> list[Exemplar]:
        return list(
            map(cls, *(table[name].to_pylist() for name in ("tokens", "pos", "tree")), strict=True)
        )


def escape(word: str) -> str:
    """A word as the Penn Treebank writes it, so that its brackets can't break a tree."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def syntax_tokens(tree: Tree) -> list[str]:
    """The tree without its words, a token for each bracket and label: `( ROOT ( NP ( NN ) ) )`."""
    return [token for node in tree.walk() for token in (("(", node.label) if node else (")",))]


def read_trees(text: str) -> Iterator[Tree]:
    """Every tree of a text in bracket notation. A bracket with no label is a `ROOT`."""
    opened: list[tuple[list[str], list[Tree]]] = []
    begun = 0
    for match in _PIECES.finditer(text):
        piece = match[0]
        if piece == "(":
            begun = begun if opened else match.start()
            opened.append(([], []))
        elif not opened:
            raise _malformed(text, match.start(), f"'{piece[:40]}' stands outside any tree")
        elif piece != ")":
            names, children = opened[-1]
            if children or len(names) == 2:
                raise _malformed(text, match.start(), f"the word '{piece[:40]}' has no tag")
            names.append(piece)
        else:
            names, children = opened.pop()
            label, word = (*(names or [ROOT]), None)[:2]
            if word and children:
                raise _malformed(text, match.start(), f"the word '{word[:40]}' has no tag")
            tree = Tree(str(label), tuple(children), word)
            if opened:
                opened[-1][1].append(tree)
            else:
                yield tree
    if opened:
        raise _malformed(text, begun, "the tree that starts here is never closed")


def read_tree(text: str) -> Tree:
    """The one tree of a bracket string."""
    trees = list(read_trees(text))
    if len(trees) != 1:
        raise SyncapError(f"'{text[:60]}' holds {len(trees)} trees. Give exactly one.")
    return trees[0]


def _malformed(text: str, position: int, fault: str) -> SyncapError:
    line = text.count("\n", 0, position) + 1
    return SyncapError(f"line {line}: {fault}. Write trees like (ROOT (NP (DT a) (NN cat))).")
