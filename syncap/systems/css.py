"""LSTM-CSS, with its ablations as settings (LSTM-CSS §2 and §3.4)."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from syncap import models
from syncap.setting import setting
from syncap.storage.provenance import read_json
from syncap.systems.base import System, beam_setting

if TYPE_CHECKING:
    from syncap.models.interface import Network, Sizes
    from syncap.training.data import TrainingData
    from syncap.words.vocabulary import Vocabulary

_LABELS = "labels.json"


@dataclass(frozen=True)
class Css(System):
    """LSTM-CSS: writes a sentence from a predicted subject, predicate and object."""

    beam: int = beam_setting(4)
    constraints: Literal["decoder", "encoder", "none"] = setting(
        "decoder",
        "Where the local constraints C enter: encoder is the paper's CSS-E, and none its LSTM-SR.",
    )
    attention: bool = setting(True, "Attend over the encoded triple; without it, CSS-N.")
    path: bool = setting(True, "Give the decoder path embeddings.")
    width: int = setting(512, "The width of the embeddings and of the LSTM.", low=4, high=4096)
    dropout: float = setting(0.5, "Dropout on the inputs and the output.", low=0, high=0.95)

    def reads(self) -> tuple[str, ...]:
        return ("triples",) if self.constraints == "none" else ("triples", "regions")

    def learn(self, data: TrainingData, learnt: Path) -> None:
        """Keep the names of the CRF's candidates, which share their words' embeddings."""
        labels = data.stamp("triples")["labels"]
        (learnt / _LABELS).write_text(json.dumps([name for role in labels for name in role]))

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        labels = read_json(learnt / _LABELS)
        heads = [(label or "").partition(" ")[0] for label in labels]
        return models.lstm_pe.LstmPe(
            sizes,
            vocabulary.vectors,
            vocabulary.words.ids(heads),
            width=self.width,
            dropout=self.dropout,
            constraints=self.constraints,
            attention=self.attention,
            path=self.path,
        )
