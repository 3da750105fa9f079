"""The baseline that answers with the exemplar (SCVC §4.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from syncap.systems.base import System

if TYPE_CHECKING:
    from syncap.models.interface import Batch
    from syncap.syntax.trees import Exemplar
    from syncap.training.model import Model


@dataclass(frozen=True)
class ExemplarOnly(System):
    """Repeats the exemplar: perfect syntax, and nothing of the video."""

    trained = False
    imitates = True

    def reads(self) -> tuple[str, ...]:
        return ()

    def decode(self, model: Model, batch: Batch, exemplars: Sequence[Exemplar]) -> list[list[str]]:
        return [list(exemplar.tokens) for exemplar in exemplars]
