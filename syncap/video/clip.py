"""What the video stages work on."""

from dataclasses import dataclass
from pathlib import Path

TIMED_OUT = "decoder timed out"
CRASHED = "decoder crashed"
INACCESSIBLE = "can't read the file"
PASSING_REASONS = {TIMED_OUT, CRASHED, INACCESSIBLE}
"""Reasons to reject a clip that may lie with the machine, and so deserve another try."""


@dataclass(frozen=True)
class Clip:
    """A video file, the part of it between two times in seconds, or a folder of frames."""

    key: str
    path: Path
    start: float | None = None
    end: float | None = None
