"""The Template baseline (SCVC §4.4)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from syncap import models
from syncap.setting import setting
from syncap.systems.base import Needs, System
from syncap.words.stopwords import STOP_WORDS, content_words

if TYPE_CHECKING:
    from torch import nn

    from syncap.models.interface import Batch, Sizes
    from syncap.syntax.trees import Exemplar
    from syncap.training.model import Model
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
        counts = sum(map(Counter, vocabulary.pools("caption_count").values()), Counter[str]())
        share = _CAPTION_WORDS / max(counts.total(), 1)
        priors = [min(share * counts[word], 0.9) for word in vocabulary.words.items]
        return models.concepts.ConceptDetector(sizes, priors, self.width, self.dropout)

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
