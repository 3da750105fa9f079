"""The adapter's training sentences, and the batches that they are packed into."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import batched
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from syncap.syntax.trees import read_tree
from syncap.vlm.prompt import Prompt
from syncap.vlm.templates import no_template, template

PACK_TOKENS = 128
"""The tokens of the sentences that stand after one prefix."""
WINDOW = 32
"""The clips whose packs are shuffled together. Their prefixes are in memory at the same time."""

_PACKS_A_STEP = 4
_LOOSE_SHARE = 0.4
_SPACED_MARK = re.compile(r" (?=[,.]|'s\b|n't\b)")


class Style(IntEnum):
    """Who wrote a sentence. The adapter is told, so that it can be asked for one's manner."""

    MODEL = 0
    PEOPLE = 1
    EXEMPLAR = 2


class Example(NamedTuple):
    clip: str | None
    """None for an exemplar, which has no picture."""
    style: Style
    tokens: list[int]
    tree: str


class Sentence(NamedTuple):
    """An example as one pass presents it."""

    example: Example
    template: np.ndarray


Pack = list[Sentence]


def read_examples(table: pa.Table, style: Style, prompt: Prompt) -> Iterator[Example]:
    """The rows of a parsed table that the model could write, with the parser's count of words."""
    starts_word, barred = (
        t.cpu().numpy() for t in (prompt.lexicon.starts_word, prompt.lexicon.barred)
    )
    for row in table.select(["clip_id", "text", "tokens", "tree"]).to_pylist():
        text = _SPACED_MARK.sub("", row["text"]).rstrip(". ")
        tokens = prompt.encode(f"{text[:1].upper()}{text[1:]}.")
        writable = not barred[tokens].any() and prompt.lexicon.stop not in tokens[:-1]
        counted = starts_word[tokens].sum() == len(row["tokens"])
        if writable and counted and row["tree"] and len(tokens) <= PACK_TOKENS:
            clip = None if style == Style.EXEMPLAR else row["clip_id"]
            yield Example(clip, style, tokens, row["tree"])


def one_pass(
    examples: Sequence[Example], plain_share: float, rng: np.random.Generator
) -> list[Sequence[Pack]]:
    """Each step's packs. A clip's lie close together, so that its prefix is computed once."""
    by_clip: dict[str | None, list[Sentence]] = {}
    for at in rng.permutation(len(examples)):
        example = examples[at]
        if example.clip is not None and rng.random() < plain_share:
            form = no_template()
        else:
            form = template(read_tree(example.tree), loose=rng.random() < _LOOSE_SHARE)
        by_clip.setdefault(example.clip, []).append(Sentence(example, form))
    pictureless = _packed(by_clip.pop(None, []))
    windows = list(batched(by_clip.values(), WINDOW, strict=False))
    ordered: list[Pack] = []
    for number, window in enumerate(windows):
        packs = [pack for sentences in window for pack in _packed(sentences)]
        packs += pictureless[number :: len(windows)]
        ordered += [packs[at] for at in rng.permutation(len(packs))]
    return list(batched(ordered, _PACKS_A_STEP, strict=False))


def _packed(sentences: Sequence[Sentence], open_packs: int = 8) -> list[Pack]:
    """First fit, among the latest packs."""
    packs: list[Pack] = []
    room: list[int] = []
    for sentence in sentences:
        size = len(sentence.example.tokens)
        latest = range(max(0, len(packs) - open_packs), len(packs))
        at = next((at for at in latest if room[at] >= size), len(packs))
        if at == len(packs):
            packs.append([])
            room.append(PACK_TOKENS)
        packs[at].append(sentence)
        room[at] -= size
    return packs
