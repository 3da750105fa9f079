"""Stanza's tagger and constituency parser, held to our tokens and labels."""

import re
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import stanza

from syncap.compute import resolve_device
from syncap.errors import SyncapError
from syncap.syntax.cleaning import PHRASES, TAGS, clean, hyphenated_tag
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.stanza_models import PROCESSORS, StanzaModels, copy_as_zip_checkpoints
from syncap.syntax.trees import ROOT, Tree

_HYPHEN = re.compile(r"(?<=\w)(-)(?=\w)")
"""Stanza learnt from treebanks that split words there."""


class StanzaParser:
    def __init__(self, settings: SyntaxSettings, device: str) -> None:
        folder, device = StanzaModels(settings.models).fetch(), resolve_device(device)
        with TemporaryDirectory(prefix="syncap-stanza-") as copy:
            copy_as_zip_checkpoints(folder, Path(copy))
            try:
                self._pipeline = stanza.Pipeline(
                    "en",
                    dir=copy,
                    processors=PROCESSORS,
                    tokenize_pretokenized=True,
                    download_method=None,
                    device=device,
                    logging_level="ERROR",
                )
            except Exception as error:  # A damaged model fails in Stanza, torch or pickle.
                cause = str(error).replace(copy, str(folder))
                raise SyncapError(
                    f"Stanza can't load the models in {folder}: {cause}\nDownload them again."
                ) from error

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        split = [[part for word in words for part in _HYPHEN.split(word)] for words in sentences]
        trees = (parsed.constituency for parsed in self._pipeline(split).sentences)
        return list(map(converted, trees, sentences, strict=True))


def converted(tree: Any, words: Sequence[str]) -> Tree:
    """Stanza's tree of `words`, split at their hyphens, in the compact parser's conventions."""
    tags, leaves = (node.label for node in tree.yield_preterminals()), list[Tree | None]()
    for word in words:
        first, *rest = (next(tags) for _ in _HYPHEN.split(word))
        tag = reduce(hyphenated_tag, rest[1::2], first)
        # A word takes the place of its last part, under a spelling that `clean` leaves alone.
        stand_in = Tree(tag if tag in TAGS else "XX", (), "x-x" if rest else "x")
        leaves += [*[None] * len(rest), stand_in]
    pending, spellings = iter(leaves), iter(words)

    def copied(node: Any) -> Tree | None:
        if node.is_preterminal():
            return next(pending)
        label = node.label if node.label in PHRASES else ROOT
        return Tree(label, tuple(filter(None, map(copied, node.children))))

    def spelt(node: Tree) -> Tree:
        return Tree(node.label, tuple(map(spelt, node.children)), node.word and next(spellings))

    return spelt(clean(copied(tree) or Tree(ROOT)))
