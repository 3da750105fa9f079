"""What the video stages work on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from syncap.storage.features import Arrays
    from syncap.storage.rejects import Reject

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


type Extract = Callable[[Sequence[Clip]], Iterator[tuple[Clip, Arrays | Reject]]]
"""Gives each clip with its streams, or with the reason why it has none.

It may have an attribute `facts`: by stream, what to add to that stream's stamp.
"""
