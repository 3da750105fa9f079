"""Finding Stanza's models without importing Stanza."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StanzaModels:
    """Stanza's English tagger and parser: the official ones, or those of a folder."""

    folder: Path | None

    def files(self) -> dict[str, Path]:
        return {}

    def fetch(self) -> Path:
        return Path()
