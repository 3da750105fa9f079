"""The model of "Syntax Customized Video Captioning by Imitating Exemplar Sentences"."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from syncap import models
from syncap.setting import setting
from syncap.systems.base import Needs, System

if TYPE_CHECKING:
    from syncap.models.interface import Network, Sizes
    from syncap.training.data import TrainingData
    from syncap.words.vocabulary import Vocabulary


@dataclass(frozen=True)
class Scvc(System):
    """Describes the video in the form of an exemplar, with LSTMs for syntax and for meaning."""

    imitates = True
    relearns = True
    training_defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 2e-3}

    streams: tuple[str, ...] = setting(("frames",), "The feature streams that it attends over.")
    width: int = setting(256, "The width of the embeddings and of every LSTM.", low=4, high=4096)
    dropout: float = setting(0.2, "Dropout in the encoders. The authors' is 0.5.", low=0, high=0.95)
    output_dropout: float = setting(0.0, "Dropout before the output layer.", low=0, high=0.95)
    alignment: float = setting(
        2.0,
        "How strongly word t is drawn to attend to the exemplar's word t. The paper's is 0.",
        low=0,
        high=20,
    )
    word_replacement: float = setting(
        0.7,
        "In training, the chance that the syntax encoder reads another word with the same tag.",
        low=0,
        high=1,
    )
    replacement_power: float = setting(
        1.0,
        "Replacements are drawn by their count to this power; 0 draws them evenly.",
        low=0,
        high=2,
    )
    characters: bool = setting(True, "Read exemplars by characters (Eq. 1), not by whole words.")
    cln: bool = setting(True, "Conditional layer normalisation (Eq. 5), not concatenation alone.")
    semantics_first: bool = setting(False, "Put the semantic layer below the syntactic one.")
    sentence_loss: bool = setting(True, "Also learn to rebuild captions and exemplars (Eq. 9).")
    exemplar_loss: bool = setting(True, "Also learn an exemplar's parse with a video (Eq. 10).")
    exemplar_loss_after: float = setting(1.0, "The epochs before Eq. 10 is switched on.", low=0)

    def needs(self) -> Needs:
        return Needs(
            exemplars=self.sentence_loss or self.exemplar_loss,
            spelling=True,
            syntax=True,
            replacement=self.word_replacement,
            replacement_power=self.replacement_power,
        )

    def learn(self, data: TrainingData, learnt: Path) -> None:
        """Count what `scvc_guided` needs, so that it can decode any folder that `scvc` trains."""
        from syncap.systems.guidance import learn_concepts, learn_pairs

        learn_concepts(data, self.streams, learnt)
        learn_pairs(data, learnt)

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        """`width`, `dropout` and the rest reach the network as the fields of its `Design`."""
        design = {field.name: getattr(self, field.name) for field in fields(models.scvc.Design)}
        return models.scvc.Scvc(sizes, vocabulary.vectors, models.scvc.Design(**design))
