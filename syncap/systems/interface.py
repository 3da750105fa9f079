"""What every system is to the pipeline and to `Captioner`: clips in, text out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from syncap.errors import SyncapError
from syncap.setting import values_of
from syncap.systems.registry import code_identity, reference, restore

if TYPE_CHECKING:
    import pyarrow as pa

    from syncap.captioning.recipe import Recipe
    from syncap.storage.features import Arrays


class Exemplar(NamedTuple):
    """`tags` and `tree` may be empty unless the system `reads_trees`."""

    tokens: Sequence[str]
    tags: Sequence[str] = ()
    tree: str = ""

    @classmethod
    def of_table(cls, table: pa.Table) -> list[Exemplar]:
        return list(
            map(cls, *(table[name].to_pylist() for name in ("tokens", "pos", "tree")), strict=True)
        )


class Writer(Protocol):
    """A system with its weights loaded."""

    @property
    def default_exemplar(self) -> str | None:
        """What it imitates when it is given nothing, unless it can write a plain caption."""

    def caption(
        self, read: Callable[[str], Arrays], clips: Sequence[str], exemplars: Sequence[Exemplar]
    ) -> list[str]:
        """A caption for each of `clips`, like the exemplar beside it if there are any."""


@dataclass(frozen=True)
class BaseSystem:
    """Subclasses are frozen dataclasses of `setting` fields that import torch only in methods."""

    trained: ClassVar[bool] = True
    """Whether a run trains it."""
    extends: ClassVar[str | None] = None
    """The system whose `[system.NAME]` keys it inherits."""
    needs_exemplar: ClassVar[bool] = True
    """Whether, if it imitates, it can do nothing else."""
    captions_a_save: ClassVar[int] = 2048
    """How many captions `Generate` writes between two saves: about a minute's work at most."""

    @property
    def imitates(self) -> bool:
        """Whether it writes each caption in the form of an exemplar."""
        return False

    def reads(self) -> tuple[str, ...]:
        """The feature streams that it reads."""
        return ("frames",)

    def reads_trees(self) -> bool:
        """Whether its exemplars must be parsed."""
        return False

    def load(self, folder: Path, recipe: Recipe, device: str) -> Writer:
        """It, with the weights of a model folder."""
        raise SyncapError(f"{type(self).__name__} must define load().")

    def seen(self, folder: Path, footage: Mapping[str, str]) -> set[str]:
        """Those of some clip ids, given with their keys, that a model has learnt from."""
        return set()

    def identity(self) -> dict[str, Any]:
        """All that decides its captions, given its weights."""
        return {"code": code_identity(type(self)), **values_of(self, "result", "decoding")}

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker can't import a user's file by name, so it is told where the file is."""
        return restore, (reference(type(self)), values_of(self))
