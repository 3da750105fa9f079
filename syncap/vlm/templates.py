"""An exemplar's tree as the adapter reads it: a few symbols in place of each word."""

from itertools import zip_longest

import numpy as np

from syncap.syntax.trees import Tree

_TAGS = """$ CC CD DT EX FW IN JJ JJR JJS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM TO
    UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB""".split()  # noqa: SIM905
_PHRASES = """ADJP ADVP CONJP FRAG NP PP PRN PRT QP RRC S SBAR SBARQ SINV SQ UCP VP WHADVP WHNP
    WHPP""".split()  # noqa: SIM905
_CLASSES: dict[str, tuple[str, ...]] = {
    "noun": ("NN", "NNS", "NNP", "NNPS"),
    "determiner": ("DT", "CD", "PRP$"),
    "finite verb": ("VBZ", "VBP", "VBD"),
    "adjective": ("JJ", "JJR", "JJS"),
    "adverb": ("RB", "RBR", "RBS"),
}
_CLASS_OF = {tag: name for name, tags in _CLASSES.items() for tag in tags}
_MODIFIERS = _CLASSES["modifier"] = (*_CLASSES["noun"], *_CLASSES["adjective"], "VBG", "VBN")
_WORD_CLASSES = [*_CLASSES, *(tag for tag in _TAGS if tag not in _CLASS_OF)]
_MOST_COUNTED = 16

_COLUMNS = {
    "tag": _TAGS,
    "class": _WORD_CLASSES,
    "opens outermost": _PHRASES,
    "opens innermost": _PHRASES,
    "closes outermost": _PHRASES,
    "closed phrases": range(_MOST_COUNTED + 1),
    "words left": range(_MOST_COUNTED + 1),
}
_SYMBOLS = [None, *((column, value) for column, values in _COLUMNS.items() for value in values)]
"""Adapters are trained on these numbers, so their order is part of the adapter's format."""
_NUMBERS = {symbol: number for number, symbol in enumerate(_SYMBOLS)}

SYMBOLS = len(_SYMBOLS)
TAGS_OF = [(), *(_CLASSES.get(name, (name,)) for name in (*_TAGS, *_WORD_CLASSES))]
"""The tags that each of the first symbols allows: those of the columns `tag` and `class`."""


def template(tree: Tree, loose: bool = False) -> np.ndarray:
    """(words, columns). A `loose` one gives a word's class and not its tag.

    It then leaves number and tense open, so that "two men walk" can become "a man walks".
    """
    tags, phrases = tree.tags(), tree.phrases()
    rows = []
    for at, (tag, following) in enumerate(zip_longest(tags, tags[1:])):
        opened = [label for start, _, label in phrases if start == at]
        closed = [label for _, end, label in phrases if end == at + 1]
        inside = next((label for start, end, label in phrases if start <= at < end), None)
        modifies = inside == "NP" and not closed and tag in _MODIFIERS and following in _MODIFIERS
        values = (
            None if loose else tag,
            "modifier" if modifies else _CLASS_OF.get(tag, tag),
            opened[-1] if opened else None,
            opened[0] if opened else None,
            closed[-1] if closed else None,
            min(len(closed), _MOST_COUNTED),
            min(len(tags) - at, _MOST_COUNTED),
        )
        rows.append([_NUMBERS.get(symbol, 0) for symbol in zip(_COLUMNS, values, strict=True)])
    return np.array(rows, np.int64).reshape(-1, len(_COLUMNS))


def wanted_tags(templates: np.ndarray) -> np.ndarray:
    """(..., words, columns) → (..., words + 1): each word's place in `TAGS_OF`, and then 0."""
    wanted = np.where(templates[..., 0], templates[..., 0], templates[..., 1])
    return np.concatenate([wanted, np.zeros_like(wanted[..., :1])], -1)


def no_template() -> np.ndarray:
    """What asks for a plain caption."""
    return np.zeros((0, len(_COLUMNS)), np.int64)


def stacked(templates: list[np.ndarray]) -> np.ndarray:
    """(templates, words, columns), padded with zeros."""
    longest = max(1, *map(len, templates))
    return np.stack([np.pad(one, ((0, longest - len(one)), (0, 0))) for one in templates])
