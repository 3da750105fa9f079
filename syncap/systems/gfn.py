"""The GFN baseline, guided by the exemplar's tags (SCVC §4.4)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from syncap import models
from syncap.errors import SyncapError
from syncap.setting import setting
from syncap.systems.base import Needs, System, beam_setting

if TYPE_CHECKING:
    from syncap.models.interface import Network, Sizes
    from syncap.words.vocabulary import Vocabulary


@dataclass(frozen=True)
class Gfn(System):
    """Wang et al.'s gated fusion network, with the exemplar's tags forced through its generator."""

    imitates = True
    training_defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 4e-4}

    beam: int = beam_setting(3)
    streams: tuple[str, ...] = setting(("frames",), "One stream, or two that gate each other.")
    width: int = setting(512, "The width of the embeddings and of the LSTMs.", low=4, high=4096)
    dropout: float = setting(0.5, "Dropout on the inputs and the output.", low=0, high=0.95)
    tag_epochs: float = setting(
        0.5, "The first epochs, in which only the POS generator learns.", low=0
    )

    def __post_init__(self) -> None:
        if len(self.streams) not in (1, 2):
            raise SyncapError(
                f"gfn reads one stream or two, not {len(self.streams)}. "
                "Set streams = frames, or streams = frames, motion."
            )

    def needs(self) -> Needs:
        return Needs(tags=True)

    def warmup_epochs(self) -> float:
        return self.tag_epochs

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        classes = models.gfn.coarse_classes(vocabulary.tags.items)
        return models.gfn.Gfn(
            sizes, self.streams, classes, self.width, self.dropout, self.tag_epochs
        )
