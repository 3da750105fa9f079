"""Bringing treebanks' trees to one convention, over the words that `tokenize` gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from syncap.syntax.tokens import tokenize
from syncap.syntax.trees import ROOT, Tree

TAGS = frozenset(
    """$ ADD CC CD DT EX FW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM
    TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX""".split()  # noqa: SIM905
)
PHRASES = frozenset(
    """ADJP ADVP CONJP FRAG INTJ LST NAC NP PP PRN PRT QP RRC S SBAR SBARQ SINV SQ UCP VP WHADJP
    WHADVP WHNP WHPP X""".split()  # noqa: SIM905
)
"""Other brackets, such as NML and NX, are opened: only some treebanks have them."""
_TAG_ALIASES = {"PRO$": "PRP$", "BES": "VBZ", "HVS": "VBZ", "AFX": "JJ"}
_NOT_SPOKEN = frozenset({"-NONE-", "CODE", "EDITED", "REF"})
_HYPHEN = Tree("HYPH", (), "-")
_FUNCTION_TAGS = re.compile(r"(?<=\w)[-=].*|(?<=\$)[-=].*")
_LOST_APOSTROPHE = re.compile(r"RSQUO|(?<=^n)\?(?=t$)|^\?(?=s$)")


def clean(tree: Tree) -> Tree:
    """A tree under `ROOT` with no traces, function tags or punctuation, in lower case.

    Hyphenated words are whole, `to` as a preposition is IN, and no phrase stands alone in a
    phrase of the same label. Several phrases at the top are gathered in a FRAG.
    """
    nodes = [node for node in _cleaned(tree) if node is not _HYPHEN]
    if len(nodes) > 1 or (nodes and nodes[0].word):
        nodes = [Tree("FRAG", tuple(nodes))]
    return Tree(ROOT, tuple(nodes))


def common_nouns(trees: Sequence[Tree]) -> dict[str, str]:
    """The usual tag of each word that these cleaned trees almost never take for a name.

    First words are not counted: automatic treebanks mistake their capital for a name's.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for tree in trees:
        for leaf in tree.leaves()[1:]:
            counts[str(leaf.word)][leaf.label] += 1
    return {
        word: tags.most_common(1)[0][0]
        for word, tags in counts.items()
        if tags.total() >= 5 and tags["NNP"] + tags["NNPS"] <= tags.total() / 10
    }


def hyphenated_tag(left: str, right: str) -> str:
    """The tag of a word, from those of its parts on either side of a hyphen."""
    return left if right == "RP" else right if right.startswith(("NN", "CD", "VB")) else "JJ"


def _cleaned(node: Tree) -> list[Tree]:
    """What takes the node's place among its siblings."""
    label = _FUNCTION_TAGS.sub("", node.label)
    if label in _NOT_SPOKEN:
        return []
    if node.word:
        return _leaves(label, node.word)
    children = _join_hyphens([part for child in node.children for part in _cleaned(child)])
    if label not in PHRASES or not children:
        return children
    if len(children) == 1 and children[0].label == label:
        return children
    if label == "NP":
        children[:-1] = map(_as_modifier, children[:-1])
    if label in ("PP", "WHPP"):
        children = [replace(c, label="IN") if c.label == "TO" else c for c in children]
    return [Tree(label, tuple(children))]


@lru_cache(maxsize=100_000)
def _leaves(tag: str, word: str) -> list[Tree]:
    if tag == "HYPH" and word == "-":
        return [_HYPHEN]
    tag = _TAG_ALIASES.get(tag, tag)
    words = tokenize(_LOST_APOSTROPHE.sub("'", word))
    if tag == "SYM":  # MASC writes a slash as $$.
        words = [word for word in words if word != "$"]
    if len(words) > 2 or tag == "ADD":  # An address or a formula stays one word.
        words = ["".join(words)] if words else []
    return [Tree(tag if tag in TAGS else "XX", (), word) for word in words]


def _join_hyphens(nodes: list[Tree]) -> list[Tree]:
    """Join the words on either side of each hyphen, opening the phrases that held them."""
    joined: list[Tree] = []
    after_hyphen = False
    for node in nodes:
        if node is not _HYPHEN and after_hyphen and joined:
            (*before, left), (right, *after) = joined.pop().leaves(), node.leaves()
            tag = hyphenated_tag(left.label, right.label)
            joined += [*before, Tree(tag, (), f"{left.word}-{right.word}"), *after]
        elif node is not _HYPHEN:
            joined.append(node)
        after_hyphen = node is _HYPHEN
    return joined


def _as_modifier(node: Tree) -> Tree:
    """Before its noun, a hyphenated word needs no phrase and is an adjective or a name."""
    leaf = node.children[0] if node.label != "NP" and len(node.children) == 1 else node
    if leaf.word and "-" in leaf.word and (leaf is not node or leaf.label.startswith("VB")):
        return leaf if leaf.label == "NNP" else replace(leaf, label="JJ")
    return node
