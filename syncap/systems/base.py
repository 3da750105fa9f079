"""The systems that are word-level networks. A system of your own extends `System`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from syncap.errors import SyncapError
from syncap.setting import setting, values_of
from syncap.syntax.trees import Exemplar
from syncap.systems.interface import BaseSystem, code_identity
from syncap.systems.registry import SYSTEMS, reference
from syncap.training.settings import Needs

if TYPE_CHECKING:
    from torch import nn

    from syncap.models.interface import Batch, Sizes
    from syncap.streams.recipe import Recipe
    from syncap.training.data import TrainingData
    from syncap.training.model import Model
    from syncap.words.vocabulary import Vocabulary

_TRAINING_HOOKS = {"reads", "needs", "learn", "build", "warmup_epochs", "trained", "imitates"}


def beam_setting(default: int, text: str = "The beam's width; 1 is greedy.") -> int:
    return setting(default, text, low=1, high=64, affects="decoding")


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
    trains_as: ClassVar[type[System]]
    """The class whose training it uses: itself, or its parent if it only changes the decoding."""

    beam: int = beam_setting(1)
    max_words: int = setting(
        64,
        "The most words that it writes, or an exemplar's if more.",
        low=1,
        high=200,
        affects="decoding",
    )

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        trains = any(getattr(x, "metadata", {}).get("affects") == "result" for x in own.values())
        trains |= len(cls.__bases__) > 1 or not _TRAINING_HOOKS.isdisjoint(own)
        if "trains_as" not in own and (trains or "decode" not in own or System in cls.__bases__):
            cls.trains_as = cls

    def __post_init__(self) -> None:
        if getattr(self, "streams", None) == () and reference(type(self)) in SYSTEMS:
            raise SyncapError(
                f"{reference(type(self))}: streams is empty. Name at least one, such as frames."
            )

    def reads(self) -> tuple[str, ...]:
        """Its setting `streams`, if it has one."""
        return getattr(self, "streams", super().reads())

    def reads_trees(self) -> bool:
        return self.parses or self.needs().tags

    def load(self, folder: Path, recipe: Recipe, device: str) -> Model:
        from syncap.training.model import Model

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
        """The system that training sees and validates: `trains_as`, with greedy decoding."""
        values = {name: getattr(self, name) for name in values_of(self, "result")}
        return self.trains_as(**values, beam=1)

    def training_identity(self) -> dict[str, Any]:
        """Equal for systems that differ only in decoding, which then share one training."""
        return {"code": code_identity(self.trains_as), **values_of(self, "result")}
