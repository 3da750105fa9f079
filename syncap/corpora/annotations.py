"""What every layout is read into: clips with their captions, before any file is looked for."""

import math
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from syncap.errors import SyncapError
from syncap.storage.rejects import Reject

SPLITS = ("train", "val", "test")
_SHEET_ERRORS = {"#DIV/0!", "#ERROR!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}


@dataclass(slots=True)
class Entry:
    """An annotated clip. Ingest fills in its split, its file and its fault as it learns them."""

    clip_id: str
    names: tuple[str, ...]
    """What its video file may be called, likeliest first."""
    group: str
    """Clips of one group share any split that is made up."""
    split: str | None = None
    start: float | None = None
    end: float | None = None
    captions: list[str] = field(default_factory=list)
    home: Path | None = None
    """The resolved folder at which its name starts, if a video is there: that of its table."""
    video: str = ""
    folder: Path | None = None
    """The folder of its video, as far as it is known."""
    fault: Reject | None = None

    def lose(self, reason: str, detail: str = "") -> None:
        """Mark the clip as lost. The first reason stands."""
        self.fault = self.fault or Reject("clip", self.clip_id, reason, detail)

    def check(self) -> None:
        """Lose the clip if it has no caption, or if its times enclose no footage."""
        start, end = self.start or 0.0, math.inf if self.end is None else self.end
        if start < 0:
            self.lose("segment starts before 0", f"{start:g} to {end:g} s")
        elif end <= start:
            self.lose(
                "empty segment" if end == start else "reversed segment", f"{start:g} to {end:g} s"
            )
        elif not self.captions:
            self.lose("no caption")

    def absorb(self, other: Entry, where: object) -> None:
        """Take in another mention of the same clip."""
        if self.split and other.split and self.split != other.split:
            raise SyncapError(
                f"{where}: the clip '{self.clip_id}' is in both {self.split} and {other.split}. "
                "Put it in one split."
            )
        if (self.start, self.end) != (other.start, other.end):
            raise SyncapError(
                f"{where}: the clip '{self.clip_id}' has two different start or end times. "
                "Give each segment an id of its own."
            )
        self.split = self.split or other.split
        self.captions += other.captions


@dataclass
class Annotations:
    """The clips read so far, in the order of their first mention."""

    entries: dict[str, Entry] = field(default_factory=dict)
    rejects: list[Reject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, entry: Entry, where: object) -> Entry:
        """The clip's one entry. `where` names the place of this mention, for errors."""
        known = self.entries.setdefault(entry.clip_id, entry)
        if known is not entry:
            known.absorb(entry, where)
        return known

    def add_caption(self, entry: Entry, text: str) -> None:
        if text in _SHEET_ERRORS:
            self.rejects.append(Reject("caption", entry.clip_id, "a spreadsheet's error", text))
        elif text := tidy(text):
            entry.captions.append(text)
        else:
            self.rejects.append(Reject("caption", entry.clip_id, "empty caption"))


def tidy(text: str) -> str:
    """A sentence on one line, without stray byte-order marks or halves of surrogate pairs."""
    if not text.isascii():
        text = text.replace("\ufeff", "").encode(errors="ignore").decode()
        text = unicodedata.normalize("NFC", text)  # macOS writes é as two characters.
    return " ".join(text.split())
