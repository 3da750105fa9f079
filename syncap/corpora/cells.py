"""Rows of text cells, out of each kind of file that can hold a table."""

import datetime
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from syncap.corpora.columns import Required, find_columns
from syncap.corpora.delimited import DELIMITERS, Delimited, Row
from syncap.corpora.jsonfiles import json_values, require_distinct_keys
from syncap.corpora.keyed import keyed_records
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix, read_lines

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)


class Reading(NamedTuple):
    """One way to read a file as rows."""

    rows: Iterator[Row]
    worksheet: str = ""
    text: Delimited | None = None


def readings(path: Path, required: Required) -> list[Reading]:
    """The ways to read `path`: one for each worksheet, or for each delimiter.

    A list in a `required` JSON or Parquet column fills several columns of that name.
    """
    suffix = content_suffix(path)
    if suffix in (".xlsx", ".xlsm"):
        return _worksheets(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise SyncapError(f"Can't read {path}, a {suffix} file. Save it as .xlsx or CSV.")
    if suffix == ".parquet":
        return [Reading(_record_rows(_parquet_records(path), required))]
    if suffix in JSON_SUFFIXES:
        return [Reading(_record_rows(_json_records(path, required), required))]
    lines = read_lines(path)
    texts = [Delimited(path, lines, delimiter) for delimiter in DELIMITERS]
    return [Reading(text.rows(), text=text) for text in texts]


def _json_records(path: Path, required: Required) -> list[tuple[int, Any]]:
    records = json_values(path)
    lone = records[0][1] if len(records) == 1 else None
    if isinstance(lone, dict) and (keyed := keyed_records(lone, required)):
        require_distinct_keys(path)
        return list(enumerate(keyed, 1))
    if isinstance(lone, list):
        records = list(enumerate(lone, 1))
    odd = [number for number, record in records if not isinstance(record, dict)]
    if 0 < len(odd) < len(records):
        raise SyncapError(f"{path}, row {odd[0]}, is not a JSON object like the rest. Remove it.")
    return records


def _parquet_records(path: Path) -> list[tuple[int, Any]]:
    from syncap.corpora.parquet import parquet_records

    return list(enumerate(parquet_records(path), 1))


def _record_rows(records: Sequence[tuple[int, Any]], required: Required) -> Iterator[Row]:
    """A header, then the records."""
    widths: dict[str, int] = {}
    for _, record in records:
        if not isinstance(record, dict):
            return
        for key, value in record.items():
            widths[key] = max(widths.get(key, 1), len(value) if isinstance(value, list) else 1)
    for key, width in widths.items():
        if width > 1 and not find_columns([key], [name for names in required for name in names]):
            widths[key] = 1
    yield 0, [key for key, width in widths.items() for _ in range(width)]
    for number, record in records:
        cells: list[str] = []
        for key, width in widths.items():
            value = record.get(key)
            values = value if isinstance(value, list) and len(value) <= width else [value]
            cells += [*map(_text, values), *[""] * (width - len(values))]
        yield number, cells


def _worksheets(path: Path) -> list[Reading]:
    from syncap.corpora.workbooks import visible_sheets

    return [
        Reading(enumerate((list(map(_text, row)) for row in grid), 1), title)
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
