"""Users' tables as they save them: CSV, TSV, JSON, JSON Lines, Parquet and .xlsx."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from syncap.corpora.cells import Reading, find_columns, readings
from syncap.corpora.delimited import Delimited, Row, too_wide
from syncap.errors import SyncapError

HEADER_WITHIN = 30
"""The header stands in one of this many first rows; titles and notes may come before it."""
MAX_COLUMNS = 500

NO_VALUE = frozenset({"", "-", "–", "—", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"})
"""What people and programs write, in any letter case, where there is no number."""

_RULE = re.compile(r"[:=-]{3,}")
_FIGURE = r"(?:[\W\d]|\b(?:captions?|clips?|videos?|rows?|items?)\b)*"
_TOTAL = re.compile(rf"(?:(?:grand |sub-?)?totals?|sum|count|average|mean)(?=$|[ :]){_FIGURE}")
_TOTALS_CELL = re.compile(rf"=.*|{_FIGURE}")


class NoHeader(SyncapError):
    """The file is readable, but no row of it names the wanted columns."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: Iterator[Row]
    """Read once. Cells are stripped, and as many as the header's. Totals are left out."""
    text: Delimited | None
    """Its lines, if it is a text file."""

    def columns(self, *names: str) -> list[int]:
        """The columns of the first of `names` that is present, numbered ones included."""
        return find_columns(self.header, names)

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
    for reading in readings(path, required):
        title = reading.worksheet
        try:
            for number, cells in islice(reading.rows, HEADER_WITHIN):
                header = [cell.strip() for cell in cells]
                while header and not header[-1]:
                    header.pop()
                if all(find_columns(header, names) for names in required):
                    if len(cells) >= widths.get(title, 0):  # The delimiter that parts it most.
                        rows = _table_rows(reading, header)
                        if reading.text:
                            shifts = len(header) - 1 not in find_columns(header, required[-1])
                            rows = reading.text.sound(rows, (number, cells), len(header), shifts)
                        rows = _fitted(path, len(header), rows)
                        sheets[title] = Sheet(path, header, rows, reading.text)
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
    """Whether a row that begins so, and has no sentence, is a comment or a label."""
    return first_cell.startswith(("#", "```")) or first_cell.casefold() in ("", "total", "sum")


def _table_rows(reading: Reading, header: list[str]) -> Iterator[Row]:
    """The rest of the rows, without blank ones, rules, repeated headers, comments and totals."""
    width = len(header)
    for number, raw in reading.rows:
        cells = list(map(str.strip, raw))
        first = next(filter(None, cells), "")
        if not first or cells[:width] == header or (len(cells) < width and is_note(first)):
            continue
        if first[0] in ":=-" and all(map(_RULE.fullmatch, filter(None, cells))):
            continue
        if not (_TOTAL.fullmatch(first.lower()) and _is_total(list(filter(None, cells)))):
            yield number, cells


def _is_total(filled: list[str]) -> bool:
    """Whether cells that begin with a word such as `Total` hold figures, and nothing else."""
    has_figure = len(filled) > 1 or not filled[0].isalpha()
    return has_figure and all(_TOTALS_CELL.fullmatch(cell.lower()) for cell in filled[1:])


def _fitted(path: Path, width: int, rows: Iterator[Row]) -> Iterator[Row]:
    if width > MAX_COLUMNS:
        raise SyncapError(
            f"{path} has {width:,} columns or list items in a row, and the limit is "
            f"{MAX_COLUMNS:,}. Remove unused columns, or give each caption a row."
        )
    for number, cells in rows:
        if len(cells) != width:
            if any(cells[width:]):
                raise too_wide(path, number, width)
            cells = cells[:width] + [""] * (width - len(cells))
        yield number, cells
