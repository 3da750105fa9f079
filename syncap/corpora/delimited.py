"""The rows of a CSV or TSV file. One that a stray separator or quote has damaged is refused."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError

Row = tuple[int, list[str]]
"""A row's number, as an editor or a spreadsheet shows it, and its cells."""

DELIMITERS = ",\t;|"
_ESCAPED = ("'=", "'+", "'-", "'@")
"""How programs, syncap among them, keep a spreadsheet from running a cell as a formula."""


@dataclass(frozen=True)
class Delimited:
    """A file's lines, as one delimiter parts them."""

    path: Path
    lines: list[str]
    delimiter: str

    def rows(self) -> Iterator[Row]:
        reader, done = self._reader(self.lines, strict=False), 0
        try:
            for cells in reader:
                # An open quotation mark takes in the following lines, or the last one's end.
                if reader.line_num > done + 1 or (cells and cells[-1].endswith("\n")):
                    next(self._reader(self.lines[done : reader.line_num], strict=True))
                if "'" in self.lines[done]:
                    cells = [cell[1:] if cell.startswith(_ESCAPED) else cell for cell in cells]
                yield done + 1, cells
                done = reader.line_num
        except csv.Error as error:
            raise self._fault(
                done + 1,
                f"a quotation mark is not closed, or a cell is too long ({error}). "
                'Put the cell in "quotes", and double the quotation marks inside it.',
            ) from None

    def sound(self, rows: Iterator[Row], header: Row, width: int, shifts: bool) -> Iterator[Row]:
        """The `rows` under a header that names `width` columns, each with the right cells.

        Empty cells past the header's are harmless if every row has as many, or unless a separator
        in the text `shifts` other cells along.
        """
        separator = self._separator(self.lines[header[0] - 1])
        right = (width, len(header[1]))
        first: Row | None = None
        for number, cells in rows:
            first = first or (number, cells)
            if len(cells) < width:
                raise self._fault(
                    number,
                    f"the header has {width} cells, and this row has {len(cells)}. Keep the "
                    "separators of empty cells, or remove the row if it is no part of the table.",
                )
            if shifts and len(cells) != len(first[1]):
                if len(first[1]) not in right:
                    raise too_wide(self.path, first[0], width)
                if len(cells) not in right or cells[width - 1].strip():
                    raise too_wide(self.path, number, width)
            if "\n" in "".join(cells):
                lines = self.delimiter.join(cells).split("\n")
                if width > 1 < sum(len(separator.findall(line)) >= width - 1 for line in lines):
                    raise self._fault(
                        number,
                        f"a quotation mark stays open until row {number + len(lines) - 1}, over "
                        "lines that look like rows. Close it, or take the line breaks out of "
                        "the cell.",
                    )
            yield number, cells

    def cuts(self, number: int, caption: str, following: str) -> bool:
        """Whether a row parts two cells by a comma and a space, but others by a bare comma."""
        if self.delimiter != "," or ", " not in (line := self.lines[number - 1]):
            return False
        line = re.sub(r"(?<! ) *, +", ", ", line)
        return f",{caption}, {following}," in f",{line}," and bool(re.search(r",\S", line))

    def _separator(self, header_line: str) -> re.Pattern[str]:
        """The delimiter as the header writes it, and not as in `one, two` or `1,000`."""
        mark = re.escape(self.delimiter)
        if f"{self.delimiter} " in header_line:
            return re.compile(mark)
        return re.compile(rf"{mark}(?! |(?<=\d,)\d{{3}}\b(?![,.]))")

    def _reader(self, lines: Iterable[str], strict: bool) -> Any:
        ended = (line + "\n" for line in lines)
        return csv.reader(ended, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _fault(self, number: int, message: str) -> SyncapError:
        return SyncapError(f"{self.path}, row {number}: {message}")


def too_wide(path: Path, number: int, width: int) -> SyncapError:
    """The refusal of a row with a cell too many."""
    return SyncapError(
        f"{path}, row {number} has more cells than the header's {width}. Give each "
        'column a name, and put a cell that holds the separator in "quotes".'
    )
