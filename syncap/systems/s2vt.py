"""The S2VT baseline (LSTM-CSS §3.2)."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from syncap import models
from syncap.setting import setting
from syncap.systems.base import System, beam_setting

if TYPE_CHECKING:
    from syncap.models.interface import Network, Sizes
    from syncap.words.vocabulary import Vocabulary


@dataclass(frozen=True)
class S2vt(System):
    """Two stacked LSTMs read the frames and then write the words."""

    beam: int = beam_setting(3)
    streams: tuple[str, ...] = setting(
        ("frames",), "Each stream has a network of its own, and their probabilities are averaged."
    )
    width: int = setting(512, "The width of the embeddings and of the LSTMs.", low=4, high=4096)
    dropout: float = setting(0.5, "Dropout on the inputs and the output.", low=0, high=0.95)

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        members = [models.s2vt.S2vt(sizes, name, self.width, self.dropout) for name in self.streams]
        return models.recurrent.Ensemble(members)
