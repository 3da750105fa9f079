"""A frozen video-language model with a syntax adapter: as shipped, or trained on the dataset."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from syncap.setting import setting
from syncap.streams.recipe import Recipe
from syncap.systems.interface import BaseSystem, Writer
from syncap.training.folder import require_intact
from syncap.vlm.card import Card
from syncap.vlm.settings import STREAM, AdapterTraining, Search, VlmSettings


@dataclass(frozen=True)
class Vlm(Search, BaseSystem):
    """The pretrained model of `[vlm]` with the adapter that syncap ships. It needs no training."""

    trained = False
    needs_exemplar = False
    captions_a_save = 128

    draws: int = setting(
        0,
        "A run scores it on so many of each clip's exemplars, to save time; 0 is all of them.",
        low=0,
        affects="decoding",
    )

    @property
    def imitates(self) -> bool:
        return self.imitate

    def most_draws(self) -> int:
        return self.draws

    def reads(self) -> tuple[str, ...]:
        return (STREAM,)

    def reads_trees(self) -> bool:
        return self.imitate

    def load(self, folder: Path, recipe: Recipe, device: str) -> Writer:
        from syncap.vlm.writer import Style, VlmWriter

        require_intact(folder)
        style = Style.PEOPLE if self.trained else Style.MODEL
        return VlmWriter(folder, recipe.vlm or VlmSettings(), recipe.syntax, self, style, device)

    def seen(self, folder: Path, footage: Mapping[str, str]) -> set[str]:
        return Card.read(folder).seen(footage)


@dataclass(frozen=True)
class VlmTuned(AdapterTraining, Vlm):
    """`vlm` with its adapter trained on the dataset. Its plain captions are in people's manner."""

    trained = True
    extends = "vlm"
