"""Users' tables as they save them: CSV, TSV, JSON, JSON Lines, Parquet and .xlsx."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from syncap.corpora.cells import Row, readings
from syncap.errors import SyncapError

HEADER_WITHIN = 30
"""The header stands in one of this many first rows; titles and notes may come before it."""
MAX_COLUMNS = 500

_UNIT = re.compile(r"[(\[]\s*(s|secs?|seconds|[hms:.]*:[hms:.]*)\s*[)\]]")
_RULE = re.compile(r"[:=-]{3,}")


class NoHeader(SyncapError):
    """The file is readable, but no row of it names the wanted columns."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: Iterator[Row]
    """Read once. Cells are stripped text, as many as the header's; blank rows are left out."""

    def columns(self, *names: str) -> list[int]:
        """The columns of the first of `names` that is present, numbered ones included."""
        return _columns(self.header, names)

    def column(self, *names: str) -> int | None:
        """The one column of the first of `names` that is present."""
        found = self.columns(*names)
        if len(found) > 1:
            listed = " and ".join(f"'{self.header[index]}'" for index in found)
            raise SyncapError(f"{self.path} has the columns {listed}. Rename all but one.")
        return found[0] if found else None

    def fault(self, row: int, message: str) -> SyncapError:
        return SyncapError(f"{self.path}, row {row}: {message}")


def read_sheet(path: Path, *required: Sequence[str]) -> Sheet:
    """The table whose header has, for each of `required`, a column by one of those names.

    Letter case, spaces and punctuation in a column's name don't matter.
    """
    sheets: dict[str, Sheet] = {}
    widest: list[str] = []
    widths: dict[str, int] = {}
    faults = []
    for title, rows in readings(
        path, lambda name: any(_columns([name], names) for names in required)
    ):
        try:
            for _, cells in islice(rows, HEADER_WITHIN):
                header = [cell.strip() for cell in cells]
                while header and not header[-1]:
                    header.pop()
                if all(_columns(header, names) for names in required):
                    if len(cells) >= widths.get(title, 0):  # The delimiter that parts it most.
                        text_is_last = len(header) - 1 in _columns(header, required[-1])
                        even = rows if text_is_last else _unshifted(path, len(cells), rows)
                        sheets[title] = Sheet(path, header, _body(path, header, even))
                        widths[title] = len(cells)
                    break
                if not widest or (len(widest) == 1 and sum(map(bool, header)) > 1):
                    widest = [cell for cell in header if cell]
        except SyncapError as fault:  # Under the wrong delimiter, quotes may look unclosed.
            faults.append(fault)
    if len(sheets) > 1:
        raise SyncapError(
            f"{path}: the worksheets {' and '.join(map(repr, sheets))} each hold such a table. "
            "Join them, save each as a file of its own, or hide all but one."
        )
    if sheets:
        return sheets.popitem()[1]
    if faults and not widest:
        raise faults[0]
    wanted = " and ".join(f"'{names[0]}'" for names in required)
    seen = f"It has: {', '.join(widest)[:200]}." if widest else "It holds no table."
    raise NoHeader(f"{path} needs a header row with the columns {wanted}. {seen}")


def has_columns(path: Path, *required: Sequence[str]) -> bool:
    """Whether `read_sheet` finds such a table in `path`."""
    try:
        read_sheet(path, *required)
    except NoHeader:
        return False
    return True


def is_note(first_cell: str) -> bool:
    """Whether a row that begins so, and has no sentence, is a comment or a total."""
    return first_cell.startswith(("#", "```")) or first_cell.casefold() in ("", "total", "sum")


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", _UNIT.sub("", name.casefold()))


def _columns(header: Sequence[str], names: Sequence[str]) -> list[int]:
    keys = [_key(cell) for cell in header]
    for name in map(_key, names):
        found = [index for index, key in enumerate(keys) if name in (key, key.rstrip("0123456789"))]
        if found:
            return found
    return []


def _unshifted(path: Path, width: int, rows: Iterator[Row]) -> Iterator[Row]:
    """Refuse `a,one, two,` under `video,caption,notes`, unless every row ends in a separator."""
    wide, narrow = 0, False
    for number, cells in rows:
        if len(cells) > width and cells[width - 1].strip():
            wide = wide or number
        narrow = narrow or (len(cells) == width and any(cells))
        if wide and narrow:
            raise _too_wide(path, wide, width)
        yield number, cells


def _too_wide(path: Path, number: int, width: int) -> SyncapError:
    return SyncapError(
        f"{path}, row {number} has more cells than the header's {width}. Give each "
        'column a name, and put a cell that holds the separator in "quotes".'
    )


def _body(path: Path, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    if (width := len(header)) > MAX_COLUMNS:
        raise SyncapError(
            f"{path} has {width:,} columns or list items in a row, and the limit is "
            f"{MAX_COLUMNS:,}. Remove unused columns, or give each caption a row."
        )
    for number, raw in rows:
        cells = [cell.strip() for cell in raw]
        if cells[:width] == header or all(map(_RULE.fullmatch, filter(None, cells))):
            continue
        if any(cells[width:]):
            raise _too_wide(path, number, width)
        yield number, cells[:width] + [""] * (width - len(cells))
