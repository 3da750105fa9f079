"""Our best plain captioner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from syncap.setting import setting
from syncap.systems.base import System, beam_setting

if TYPE_CHECKING:
    from syncap.models.interface import Batch, Network, Sizes
    from syncap.syntax.trees import Exemplar
    from syncap.training.data import TrainingData
    from syncap.training.model import Model
    from syncap.words.vocabulary import Vocabulary


@dataclass(frozen=True)
class Fusion(System):
    """All the streams predict a clip's words, LSTMs write from those, and consensus chooses."""

    training_defaults: ClassVar[Mapping[str, Any]] = {
        "epochs": 5,
        "learning_rate": 3e-3,
        "weight_decay": 0.1,
        "self_critical_epochs": 1,
    }

    beam: int = beam_setting(48, "How many captions consensus chooses among.")
    likelihood: float = setting(
        0.015,
        "The weight of a caption's log-probability beside its expected CIDEr-D (0 to 10).",
        low=0,
        affects="decoding",
    )
    streams: tuple[str, ...] = setting(
        ("frames", "motion", "objects", "regions"), "The feature streams that it reads."
    )
    members: int = setting(3, "How many LSTMs write together.", low=1, high=16)
    width: int = setting(256, "The width of the embeddings and of each LSTM.", low=4, high=4096)
    dropout: float = setting(0.3, "Dropout on the words and the output.", low=0, high=0.95)
    memory: int = setting(
        7000,
        "The most training clips that it remembers. Memory grows with the square of this.",
        low=2,
        high=20000,
    )

    def learn(self, data: TrainingData, learnt: Path) -> None:
        _retrieval().store_clips(data, self.streams, self.memory, learnt)

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        options = {"members": self.members, "width": self.width, "dropout": self.dropout}
        return _retrieval().build(vocabulary, learnt, **options)

    def decode(self, model: Model, batch: Batch, exemplars: Sequence[Exemplar]) -> list[list[str]]:
        if self.beam == 1:
            return super().decode(model, batch, exemplars)
        return _retrieval().write_by_consensus(model, batch, self.beam, self.likelihood)


def _retrieval() -> ModuleType:
    """`retrieval.py`, imported on first use, since planning must not load torch."""
    from syncap.systems import retrieval

    return retrieval
