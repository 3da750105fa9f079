"""Rows of text cells, out of each kind of file that can hold a table."""

import csv
import datetime
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from syncap.corpora.jsonfiles import json_values
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix, read_lines

Row = tuple[int, list[str]]
"""A row's number, as an editor or a spreadsheet shows it, and its cells."""

DELIMITERS = ",\t;|"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)


def readings(path: Path, spreads: Callable[[str], bool]) -> list[tuple[str, Iterator[Row]]]:
    """The ways to read `path` as rows: one for each named worksheet, or for each delimiter.

    A list in a JSON or Parquet column that `spreads` accepts fills several columns of that name.
    """
    suffix = content_suffix(path)
    if suffix in (".xlsx", ".xlsm"):
        return _worksheets(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise SyncapError(f"Can't read {path}, a {suffix} file. Save it as .xlsx or CSV.")
    if suffix == ".parquet":
        return [("", _record_rows(_parquet_records(path), spreads))]
    if suffix in JSON_SUFFIXES:
        return [("", _record_rows(_json_records(path), spreads))]
    lines = read_lines(path)
    return [("", _delimited_rows(path, lines, delimiter)) for delimiter in DELIMITERS]


def _delimited_rows(path: Path, lines: list[str], delimiter: str) -> Iterator[Row]:
    def split(part: Iterable[str], strict: bool) -> Any:
        ended = (line + "\n" for line in part)
        return csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)

    reader, done = split(lines, strict=False), 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:  # A stray quotation mark would swallow these lines.
                next(split(lines[done : reader.line_num], strict=True))
            yield done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        raise SyncapError(
            f"{path}, row {done + 1}: a quotation mark is not closed, or a cell is too long "
            f'({error}). Put the cell in "quotes", and double the quotation marks inside it.'
        ) from None


def _json_records(path: Path) -> list[tuple[int, Any]]:
    records = json_values(path)
    if len(records) == 1 and isinstance(records[0][1], list):
        records = list(enumerate(records[0][1], 1))
    odd = [number for number, record in records if not isinstance(record, dict)]
    if 0 < len(odd) < len(records):
        raise SyncapError(f"{path}, row {odd[0]}, is not a JSON object like the rest. Remove it.")
    return records


def _parquet_records(path: Path) -> list[tuple[int, Any]]:
    from syncap.corpora.parquet import parquet_records

    return list(enumerate(parquet_records(path), 1))


def _record_rows(
    records: Sequence[tuple[int, Any]], spreads: Callable[[str], bool]
) -> Iterator[Row]:
    """A header, then the records."""
    widths: dict[str, int] = {}
    for _, record in records:
        if not isinstance(record, dict):
            return
        for key, value in record.items():
            widths[key] = max(widths.get(key, 1), len(value) if isinstance(value, list) else 1)
    widths = {key: width if spreads(key) else 1 for key, width in widths.items()}
    yield 0, [key for key, width in widths.items() for _ in range(width)]
    for number, record in records:
        cells: list[str] = []
        for key, width in widths.items():
            value = record.get(key)
            values = value if isinstance(value, list) and len(value) <= width else [value]
            cells += [*map(_text, values), *[""] * (width - len(values))]
        yield number, cells


def _worksheets(path: Path) -> list[tuple[str, Iterator[Row]]]:
    from syncap.corpora.workbooks import visible_sheets

    return [
        (title, enumerate((list(map(_text, row)) for row in grid), 1))
        for title, grid in visible_sheets(path).items()
    ]


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
