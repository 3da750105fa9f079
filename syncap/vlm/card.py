"""An adapter's card: the base model that it fits, and the clips that it has seen."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

from syncap.errors import SyncapError
from syncap.pretrained import derived_folder
from syncap.storage.digest_cache import DigestCache
from syncap.storage.provenance import STAMP_KEY, read_json, stamp
from syncap.vlm.settings import WEIGHTS, VlmSettings

SHIPPED = Path(__file__).with_name("weights")
ADAPTER, CARD = "adapter.safetensors", "card.json"


@dataclass(frozen=True)
class Card:
    base: str
    revision: str | None
    """The hub's commit, unless the base model was read from a folder."""
    base_digest: str
    """Of the base model's weights."""
    sentences: Mapping[str, int]
    """How many it learnt from, by who wrote them."""
    clip_ids: list[str]
    footage: list[str]
    """The same clips' keys, which follow from their files' bytes and their times."""

    @classmethod
    def of_training(
        cls,
        settings: VlmSettings,
        sentences: Mapping[str, int],
        clips: Mapping[str, str],
        start: Self | None,
    ) -> Self:
        """`clips` has each clip id's key. What the adapter saw at its `start` stays on the card."""
        folder, local = settings.part().fetch(), Path(settings.model).is_dir()
        return cls(
            folder.resolve().name if local else settings.model,
            None if local else folder.name,
            _weights_digest(folder),
            dict(sentences),
            sorted({*clips, *(start.clip_ids if start else ())}),
            sorted({*clips.values(), *(start.footage if start else ())}),
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        names = [field.name for field in fields(cls)]
        content = read_json(folder / CARD, *names)
        return cls(*(content[name] for name in names))

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(json.dumps({STAMP_KEY: stamp(), **asdict(self)}, indent=1))

    def seen(self, footage: Mapping[str, str]) -> set[str]:
        """Those of some clip ids, given with their keys, that it knows by name or by content."""
        names, keys = set(self.clip_ids), set(self.footage)
        return {clip for clip, key in footage.items() if clip in names or key in keys}


@dataclass(frozen=True)
class AdaptedBase:
    """A base model, as a pretrained part of the adapter in `folder`."""

    folder: Path
    settings: VlmSettings

    def fetch(self) -> Path:
        """Its folder, if the weights are those on the card: damaged ones can still load."""
        card, base = Card.read(self.folder), self.settings.part().fetch()
        if _weights_digest(base) != card.base_digest:
            revision = f" at revision {card.revision:.7}" if card.revision else ""
            raise SyncapError(
                f"{(base / WEIGHTS).resolve()} is damaged, or is not the adapter's base model: "
                f"delete it, and download {card.base}{revision} again."
            )
        return base


def _weights_digest(folder: Path) -> str:
    return DigestCache(derived_folder() / "digests.json").of([folder / WEIGHTS])[0]
