"""Stanza's tagger and constituency parser, held to our tokens."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import stanza

from syncap.compute import resolve_device
from syncap.errors import SyncapError
from syncap.syntax.stanza_models import PROCESSORS, StanzaModels, copy_as_zip_checkpoints
from syncap.syntax.trees import ROOT, Tree


class StanzaParser:
    def __init__(self, models: Path | None, device: str) -> None:
        folder, device = StanzaModels(models).fetch(), resolve_device(device)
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
        document = self._pipeline([list(words) for words in sentences])
        return [
            Tree(ROOT, _converted(parsed.constituency, iter(words)).children)
            for parsed, words in zip(document.sentences, sentences, strict=True)
        ]


def _converted(node: Any, words: Iterator[str]) -> Tree:
    """Stanza's tree over our own words, since Stanza may respell them."""
    if node.is_preterminal():
        return Tree(node.label, (), next(words))
    return Tree(node.label, tuple(_converted(child, words) for child in node.children))
