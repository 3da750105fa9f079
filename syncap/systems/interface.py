"""What every system is to the pipeline and to `Captioner`: clips in, text out."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from syncap.errors import SyncapError
from syncap.setting import values_of
from syncap.syntax.trees import Exemplar

if TYPE_CHECKING:
    from syncap.storage.features import Arrays
    from syncap.streams.recipe import Recipe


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
    """Subclasses are frozen dataclasses of `setting` fields. Planning imports their files."""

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

    def most_draws(self) -> int:
        """On how many of each clip's exemplars `Generate` runs it; 0 is all."""
        return 0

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


def code_identity(kind: type) -> str:
    """Names a class for fingerprints: a user's by its file's content, so that edits rerun it."""
    if kind.__module__.startswith("syncap.systems."):
        return kind.__name__
    # In 0.1.0 the package was `models`. Renaming that import must not cost a trained model.
    code = Path(inspect.getfile(kind)).read_bytes().replace(b"syncap.models", b"models")
    return f"{kind.__name__}@{hashlib.sha256(code).hexdigest()[:16]}"
