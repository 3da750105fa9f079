"""Whether a table's times lie in its video files, or in the sources that those were cut from."""

import re
from collections.abc import Collection

from syncap.corpora.sheets import Sheet

Span = tuple[str, float | None, float | None]
"""A video's name without its extension, and a start and an end."""

_NAMED_TIMES = re.compile(r".*[_-](\d+(?:\.\d+)?)[_-](\d+(?:\.\d+)?)")
_MSRVTT_NAME = re.compile(r"(.*/)?video\d{1,4}")


def sign_of_cut_files(sheet: Sheet, spans: Collection[Span]) -> str | None:
    """What shows that each file is already cut to its times, if anything does."""
    if not _one_each(spans):
        return None
    if all(map(_named_for_its_times, spans)):
        return "each video is named for its times"
    has_columns = sheet.columns("start time") and sheet.columns("url", "category")
    if has_columns and all(_MSRVTT_NAME.fullmatch(name) for name, _, _ in spans):
        return "its names and columns are MSR-VTT's"
    return None


def may_be_cut(sheet: Sheet, spans: Collection[Span]) -> bool:
    """Whether each video is one stretch of a source on the web, and so may have been cut to it."""
    names = ("url", "video url", "source url", "link", "youtube id", "ytid")
    return bool(sheet.columns(*names)) and _one_each(spans) and any(span[1] for span in spans)


def source_video(url: str) -> str:
    """The id in a YouTube address, or else the address. Clips of one source share a split."""
    return url.rpartition("v=")[2]


def _one_each(spans: Collection[Span]) -> bool:
    return len({name for name, _, _ in spans}) == len(spans)


def _named_for_its_times(span: Span) -> bool:
    """As `ID_000122_000132` is for 122.4 to 132 s."""
    name, start, end = span
    if not (named := _NAMED_TIMES.fullmatch(name)) or start is None or end is None:
        return False
    return abs(float(named[1]) - start) < 1 and abs(float(named[2]) - end) < 1
