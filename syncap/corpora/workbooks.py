"""The cells of an .xlsx workbook, as its author sees them."""

import datetime
import re
import zipfile
from pathlib import Path
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape

from syncap.errors import SyncapError
from syncap.storage.text import check_count, check_size

# openpyxl gives merged cells only after building every cell of a sheet, empty ones included.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+):[A-Z]+(\d+)"')


def visible_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """Each visible worksheet's rows of values, without empty cells at their ends."""
    grids: dict[str, list[list[Any]]] = {}
    cells = size = 0
    try:
        with path.open("rb") as file:
            archive = zipfile.ZipFile(file)
            check_size(path, sum(part.file_size for part in archive.infolist()))
            reader = ExcelReader(file, read_only=True, data_only=True)
            reader.read()
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            for sheet in reader.wb.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs record a wrong extent.
                    grids[sheet.title] = grid = []
                    for row in sheet.iter_rows():  # A repeated text is stored only once.
                        grid.append(values := _values(row))
                        check_count(path, cells := cells + len(row), "cells")
                        check_size(path, size := size + sum(len(str(cell)) for cell in values))
                    _fill_merged(grid, archive.read(parts[sheet.title]))
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise SyncapError(
            f"Can't read {path} as a workbook: {error}. Save it again as .xlsx, with no password."
        ) from error
    return grids


def _values(cells: Any) -> list[Any]:
    row = [_shown(cell) for cell in cells]
    while row and row[-1] in (None, ""):
        row.pop()
    return row


def _shown(cell: Any) -> Any:
    """A cell as its author typed it: 7 formatted as `000` is 007."""
    value, form = cell.value, (cell.number_format or "").lower()
    if isinstance(value, str):
        return unescape(value)  # A line break from Windows is kept as `_x000D_`.
    if isinstance(value, int) and re.fullmatch("0+", form):
        return str(value).zfill(len(form))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, datetime.time) and "s" not in form:  # `1:23` is kept as 1:23:00.
        return f"{value.hour}:{value.minute:02}"
    if isinstance(value, datetime.timedelta) and ("s" not in form or value.days > 0):
        hours, minutes = divmod(int(value.total_seconds()) // 60, 60)
        return f"{hours}:{minutes:02}"  # Excel shows a typed `25:30` as 25:30:00.
    if isinstance(value, datetime.timedelta) and not value.days:
        return str(value)
    return value


def _fill_merged(grid: list[list[Any]], xml: bytes) -> None:
    """A cell that is merged downwards counts in each of its rows that holds something else."""
    for first, last in _MERGED.findall(xml):
        top, column = coordinate_to_tuple(first.decode())
        if top <= len(grid) and column <= len(grid[top - 1]):
            for row in filter(None, grid[top : int(last)]):
                row += [None] * (column - len(row))
                row[column - 1] = grid[top - 1][column - 1]
