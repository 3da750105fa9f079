"""What the video stages work on."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """A video file, or the part of it between two times in seconds, under a key."""

    key: str
    path: Path
    start: float | None = None
    end: float | None = None
