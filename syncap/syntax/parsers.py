"""One interface over the parsers."""

import pkgutil
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import Protocol

from syncap.errors import SyncapError
from syncap.progress import progress
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.trees import ROOT, Tree

BACKENDS = {
    "compact": "syncap.syntax.compact:load_compact",
    "stanza": "syncap.syntax.stanza_parser:StanzaParser",
}
"""Each is imported when it is first used."""
CHUNK = 4096
"""Sentences parsed at a time, by those who parse many."""


class Backend(Protocol):
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """A tree for each sentence of 1 to `MOST_WORDS` words."""


class Parser:
    """Gives each sentence one tree, under `ROOT`, whose leaves are exactly its words."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """The trees, in order. Repeats are parsed once, and no words give `(ROOT)`."""
        distinct = list(dict.fromkeys(tuple(words) for words in sentences if len(words)))
        for words in distinct:
            if len(words) > MOST_WORDS:
                raise SyncapError(
                    f"'{' '.join(words[:8])} ...' has {len(words)} words, and the parser takes "
                    f"at most {MOST_WORDS}. Divide it into shorter sentences."
                )
        trees = dict(zip(distinct, self._backend.parse(distinct), strict=True)) if distinct else {}
        return [trees[tuple(words)] if len(words) else Tree(ROOT) for words in sentences]


@lru_cache(maxsize=4)
def load_parser(settings: SyntaxSettings, device: str = "auto") -> Parser:
    """The parser that `settings` names. Only Stanza uses `device`."""
    return Parser(pkgutil.resolve_name(BACKENDS[settings.parser])(settings, device))


def chunks_to_parse[Words: Sequence[str]](
    sentences: Collection[Words],
) -> Iterator[Sequence[Words]]:
    """Chunks of sentences of like length, in a fixed order, under a progress bar."""
    ordered = sorted(sentences, key=lambda words: (len(words), words))
    with progress(None, "Parsing", "sentences", len(ordered)) as bar:
        for chunk in batched(ordered, CHUNK, strict=False):
            yield chunk
            bar.update(len(chunk))
