"""Captions as rows, and the file formats that hold them."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

SCHEMA = pa.schema(
    {
        "video": pa.string(),
        "start": pa.float64(),
        "end": pa.float64(),
        "exemplar": pa.string(),
        "caption": pa.string(),
    }
)
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that starts with one of these."""


class Row(NamedTuple):
    """One caption; or, with `error`, why a video or a part of it has none."""

    video: str | int
    """A file's path. Frames and features have their position among the inputs."""
    start: float | None = None
    end: float | None = None
    exemplar: str | None = None
    caption: str = ""
    error: str | None = None

    def columns(self) -> dict[str, str | float | None]:
        return {name: getattr(self, name) for name in SCHEMA.names}


class TextFormat(NamedTuple):
    header: str
    entry: Callable[[Row, int], str]
    """A row's text, given its number in the file, from 1."""

    def encode(self, rows: Iterable[Row], before: int = 0) -> bytes:
        """What follows `before` rows in a file."""
        entries = (self.entry(row, number) for number, row in enumerate(rows, before + 1))
        return _utf8("".join([self.header * (not before), *entries]))


def clock_time(seconds: float, point: str = ".") -> str:
    """`01:02:03.450`."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"


def one_line(caption: str) -> str:
    return " ".join(caption.split())


def _json_line(row: Row, number: int) -> str:
    return json.dumps(row.columns()) + "\n"


def _csv_line(row: Row, number: int) -> str:
    def text(cell: str | None, guard: str) -> str | None:
        return guard + cell if cell and cell.startswith(_FORMULA) else cell

    cells = text(str(row.video), "./"), row.start, row.end
    line = io.StringIO()
    csv.writer(line).writerow([*cells, text(row.exemplar, "'"), text(row.caption, "'")])
    return line.getvalue()


def _srt_cue(row: Row, number: int) -> str:
    # SRT has no escapes. A word joiner keeps a player from reading a tag or a time in the text.
    text = re.sub(r"[<{]|--(?=>)", "\\g<0>\u2060", one_line(row.caption))
    return f"{number}\n{_cue_times(row, ',')}\n{text}\n\n"


def _vtt_cue(row: Row, number: int) -> str:
    return f"{_cue_times(row, '.')}\n{html.escape(one_line(row.caption), quote=False)}\n\n"


def _cue_times(row: Row, point: str) -> str:
    return f"{clock_time(row.start or 0, point)} --> {clock_time(row.end or 0, point)}"


TEXT_FORMATS = {
    ".jsonl": TextFormat("", _json_line),
    ".csv": TextFormat(",".join(SCHEMA.names) + "\r\n", _csv_line),
    ".srt": TextFormat("", _srt_cue),
    ".vtt": TextFormat("WEBVTT\n\n", _vtt_cue),
}
SUFFIXES = (*TEXT_FORMATS, ".parquet")


def is_subtitles(path: Path) -> bool:
    return path.suffix.lower() in (".srt", ".vtt")


def as_table(rows: Sequence[Row]) -> pa.Table:
    records = [
        {name: storable(cell) if isinstance(cell, str) else cell for name, cell in columns.items()}
        for columns in map(Row.columns, rows)
    ]
    return pa.Table.from_pylist(records, SCHEMA)


def storable(text: str) -> str:
    """`text`, with any bytes of a file's name that are not UTF-8 spelt out."""
    return _utf8(text).decode()


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
