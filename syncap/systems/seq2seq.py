"""The conventional captioner that SCVC is compared with (SCVC §4.4)."""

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
class Seq2Seq(System):
    """Yao et al.'s attention LSTM: one caption for a clip, whatever the exemplar."""

    beam: int = beam_setting(3)
    streams: tuple[str, ...] = setting(("frames",), "The feature streams that it attends over.")
    width: int = setting(256, "The width of the embeddings and of the LSTM.", low=4, high=4096)
    dropout: float = setting(0.5, "Dropout on the features and the output.", low=0, high=0.95)

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        return models.seq2seq.Seq2Seq(sizes, self.streams, self.width, self.dropout)
