"""The Template baseline (SCVC §4.4)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from syncap.setting import setting
from syncap.systems.base import Needs, System
from syncap.words.stopwords import STOP_WORDS, content_words

if TYPE_CHECKING:
    from torch import nn

    from syncap.captioning.model import Exemplar, Model
    from syncap.models.interface import Batch, Sizes
    from syncap.words.vocabulary import Vocabulary

_CONTENT_TAGS = ("NN", "VB", "JJ", "RB")
_CAPTION_WORDS = 10
"""About the length of a caption: it only sets where the detector starts."""


@dataclass(frozen=True)
class Template(System):
    """Swaps each content word of the exemplar for the likeliest unused concept with its tag."""

    imitates = True

    width: int = setting(512, "The width of the concept detector.", low=4, high=4096)
    dropout: float = setting(0.5, "Dropout in the concept detector.", low=0, high=0.95)

    def needs(self) -> Needs:
        return Needs(tags=True)

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> nn.Module:
        import torch

        from syncap.models.concepts import ConceptDetector

        counts = torch.zeros(sizes.words)
        for pool in vocabulary.pools("caption_count").values():
            counts[vocabulary.words.ids(pool)] += torch.tensor([*pool.values()])
        priors = _CAPTION_WORDS * counts / counts.sum().clamp(min=1)
        return ConceptDetector(sizes, priors.clamp(max=0.9), self.width, self.dropout)

    def decode(self, model: Model, batch: Batch, exemplars: Sequence[Exemplar]) -> list[list[str]]:
        logits, known = model.network(batch).cpu(), model.vocabulary.words
        longest = max(len(exemplar.tokens) for exemplar in exemplars)
        bags: list[dict[str, list[str]]] = [{} for _ in logits]
        for tag, pool in model.vocabulary.pools("caption_count").items():
            if tag.startswith(_CONTENT_TAGS) and (words := content_words(pool)):
                likeliest = logits[:, known.ids(words)].topk(min(longest, len(words))).indices
                for bag, ranks in zip(bags, likeliest.tolist(), strict=True):
                    bag[tag] = [words[rank] for rank in ranks]
        rows = zip(exemplars, batch.clips.tolist(), strict=True)
        return [fill(exemplar, bags[clip]) for exemplar, clip in rows]


def fill(exemplar: Exemplar, bag: Mapping[str, Sequence[str]]) -> list[str]:
    """`bag` has each tag's words, the likeliest first. A word stays if its tag has none left."""
    written: list[str] = []
    for word, tag in zip(exemplar.tokens, exemplar.tags, strict=True):
        choices = () if word in STOP_WORDS else bag.get(tag, ())
        written.append(next((choice for choice in choices if choice not in written), word))
    return written
