"""SCVC's network, decoded with the exemplar's tree in hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from syncap.setting import setting, values_of
from syncap.systems.base import beam_setting
from syncap.systems.scvc import Scvc

if TYPE_CHECKING:
    from syncap.models.interface import Batch
    from syncap.syntax.trees import Exemplar
    from syncap.training.model import Model


def _weight(default: float, text: str) -> float:
    return setting(default, text, low=0, high=100, affects="decoding")


@dataclass(frozen=True)
class ScvcGuided(Scvc):
    """A beam held to the exemplar's length and tags, then reranked by tree distance."""

    extends = "scvc"
    trains_as = Scvc
    parses = True

    beam: int = beam_setting(8, "How many captions are reranked.")
    tag_weight: float = _weight(1.5, "The weight of a word's log-chance to have the wanted tag.")
    keep_bonus: float = _weight(1.0, "What a function word gains where the exemplar has it.")
    copy_penalty: float = _weight(2.0, "What a content word of the exemplar loses.")
    concept_weight: float = _weight(1.5, "The weight of a word's being expected of the video.")
    pair_bonus: float = _weight(2.5, "What a word gains after one that it follows in training.")
    tree_weight: float = _weight(1.5, "What a finished caption loses for each tree edit.")

    def decode(self, model: Model, batch: Batch, exemplars: Sequence[Exemplar]) -> list[list[str]]:
        from syncap.systems.guidance import write_guided

        weights = values_of(self, "decoding")
        del weights["max_words"]
        return write_guided(model, batch, exemplars, **weights)
