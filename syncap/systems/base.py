"""The systems that are word-level networks. A system of your own extends `System`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from syncap.errors import SyncapError
from syncap.setting import setting, values_of
from syncap.systems.interface import BaseSystem, Exemplar
from syncap.systems.registry import SYSTEMS, code_identity, reference

if TYPE_CHECKING:
    from torch import nn

    from syncap.captioning.model import Model
    from syncap.captioning.recipe import Recipe
    from syncap.models.interface import Batch, Sizes
    from syncap.training.data import TrainingData
    from syncap.words.vocabulary import Vocabulary

_TRAINING_HOOKS = {"reads", "needs", "learn", "build", "warmup_epochs", "trained", "imitates"}


def beam_setting(default: int, text: str = "The beam's width; 1 is greedy.") -> int:
    return setting(default, text, low=1, high=64, affects="decoding")


class Needs(NamedTuple):
    """What a system wants to be given, beyond the streams and the words."""

    exemplars: bool = False
    """In training, each caption comes with an exemplar from the training pool."""
    spelling: bool = False
    tags: bool = False
    syntax: bool = False
    """In training, sentences come with their bracket syntax tokens."""
    replacement: float = 0.0
    """In training, the chance that a word of the spelling gives way to another with its tag."""
    replacement_power: float = 0.0
    """Replacements are drawn in proportion to their count to this power: 0 is uniform."""


@dataclass(frozen=True)
class System(BaseSystem):
    """A network over words, which the pipeline's own loop trains."""

    imitates: ClassVar[bool] = False
    parses: ClassVar[bool] = False
    """Whether `decode` reads the exemplars' trees."""
    relearns: ClassVar[bool] = False
    """Whether fine-tuning calls `learn` again: only if the weights don't rest on it."""
    training_defaults: ClassVar[Mapping[str, Any]] = {}
    """Its own defaults for the keys of `[train]`."""

    beam: int = beam_setting(1)
    max_words: int = setting(
        64,
        "The most words that it writes, or an exemplar's if more.",
        low=1,
        high=200,
        affects="decoding",
    )

    def __post_init__(self) -> None:
        if getattr(self, "streams", None) == () and reference(type(self)) in SYSTEMS:
            raise SyncapError(
                f"{reference(type(self))}: streams is empty. Name at least one, such as frames."
            )

    def reads_trees(self) -> bool:
        return self.parses or self.needs().tags

    def load(self, folder: Path, recipe: Recipe, device: str) -> Model:
        from syncap.captioning.model import Model

        return Model.load(folder, self, recipe.syntax, device)

    def needs(self) -> Needs:
        return Needs()

    def learn(self, data: TrainingData, learnt: Path) -> None:
        """Before training, store anything counted from the training split in `learnt`."""

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> nn.Module:
        """A new `Network`. With a `decode` of its own it needs only `losses`."""
        raise SyncapError(f"{type(self).__name__} is trained, so it must define build().")

    def warmup_epochs(self) -> float:
        """The passes before its captions mean anything. Validation starts after them."""
        return 0.0

    def decode(self, model: Model, batch: Batch, exemplars: Sequence[Exemplar]) -> list[list[str]]:
        """Each row's words. `exemplars` has one for each row if the system imitates, else none."""
        most = max([self.max_words, *(len(exemplar.tokens) for exemplar in exemplars)])
        return model.search(batch, self.beam, most)

    def trained_as(self) -> System:
        """The system without what only changes decoding. Training sees, and validates, this one.

        A subclass counts as its parent if it overrides `decode`, and nothing that training uses.
        """
        values = {name: getattr(self, name) for name in values_of(self, "result")}
        for kind in type(self).__mro__:
            own = vars(kind).keys()
            if "decode" not in own or own & _TRAINING_HOOKS or own & values.keys():
                break
        return dataclasses.replace(kind(**values), beam=1)

    def training_identity(self) -> dict[str, Any]:
        """Equal for systems that differ only in decoding, which then share one training."""
        trained = self.trained_as()
        return {"code": code_identity(type(trained)), **values_of(trained, "result")}
