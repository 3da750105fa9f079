"""Rows of text cells, out of each kind of file that can hold a table."""

import datetime
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from syncap.corpora.annotation_files import JSON_SUFFIXES
from syncap.corpora.delimited import DELIMITERS, Delimited, Row
from syncap.corpora.jsonfiles import json_values, require_distinct_keys
from syncap.corpora.parquet import parquet_records
from syncap.corpora.split_names import is_held_out, split_of_folder
from syncap.corpora.videos import posix_name, same_video
from syncap.corpora.workbooks import visible_sheets
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix, read_lines

Required = Sequence[Sequence[str]]
"""The columns that a table needs, each with the names that it may have. The last holds text."""

_UNIT = re.compile(r"[(\[]\s*(s|secs?|seconds|[hms:.]*:[hms:.]*)\s*[)\]]")


class Reading(NamedTuple):
    """One way to read a file as rows."""

    rows: Iterator[Row]
    worksheet: str = ""
    text: Delimited | None = None


def find_columns(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns of the first of `names` that is present, numbered ones included."""
    keys = [_key(cell) for cell in header]
    for name in map(_key, names):
        found = [index for index, key in enumerate(keys) if name in (key, key.rstrip("0123456789"))]
        if found:
            return found
    return []


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", _UNIT.sub("", name.casefold()))


def readings(path: Path, required: Required) -> list[Reading]:
    """The ways to read `path`: one for each worksheet, or for each delimiter.

    A list in a `required` JSON or Parquet column fills several columns of that name.
    """
    suffix = content_suffix(path)
    if suffix in (".xlsx", ".xlsm"):
        return [
            Reading(enumerate((list(map(_text, row)) for row in grid), 1), title)
            for title, grid in visible_sheets(path).items()
        ]
    if suffix in (".xls", ".ods", ".numbers"):
        raise SyncapError(f"Can't read {path}, a {suffix} file. Save it as .xlsx or CSV.")
    if suffix == ".parquet":
        return [Reading(_record_rows(list(enumerate(parquet_records(path), 1)), required))]
    if suffix in JSON_SUFFIXES:
        return [Reading(_record_rows(_json_records(path, required), required))]
    lines = read_lines(path)
    texts = [Delimited(path, lines, delimiter) for delimiter in DELIMITERS]
    return [Reading(text.rows(), text=text) for text in texts]


def _json_records(path: Path, required: Required) -> list[tuple[int, Any]]:
    records = json_values(path)
    lone = records[0][1] if len(records) == 1 else None
    if isinstance(lone, dict) and (
        keyed := _grouped_records(lone, required) or _keyed_records(lone, required)
    ):
        require_distinct_keys(path)
        lone = keyed
    if isinstance(lone, list):
        records = list(enumerate(lone, 1))
    odd = [number for number, record in records if not isinstance(record, dict)]
    if 0 < len(odd) < len(records):
        raise SyncapError(f"{path}, row {odd[0]}, is not a JSON object like the rest. Remove it.")
    return records


def _grouped_records(value: dict[str, Any], required: Required) -> list[dict[str, Any]] | None:
    """The records of `{"train": [...], "test": [...]}`, each with its split.

    A group under a name that is no split keeps that name, and is refused by it.
    """
    if not any(key.replace("_", "").isalpha() and split_of_folder(key) for key in value):
        return None
    records = []
    for key, held in value.items():
        split = split_of_folder(key)
        if isinstance(held, dict) and (split or is_held_out(key)):
            held = _keyed_records(held, required) or [held]
        items = held if isinstance(held, list) else []
        captioned = (
            isinstance(item, dict) and find_columns(list(item), required[-1]) for item in items
        )
        if any(captioned):
            records += [
                {**item, "split": item.get("split") or split or key}
                if isinstance(item, dict)
                else item
                for item in items
            ]
    return records


def _keyed_records(value: dict[str, Any], required: Required) -> list[dict[str, Any]] | None:
    """The records of `{"beach.mp4": ["A dog runs."]}`, or None if the keys are not videos.

    They are not where they name columns or splits, where the objects under them name other
    videos, or where they lead to single words, such as labels and addresses.
    """
    keys = list(value)
    names_splits = any(key.replace("_", "").isalpha() and split_of_folder(key) for key in keys)
    if names_splits or find_columns(keys, required[-1]):
        return None
    video, caption = required[0][0], required[-1][0]
    records, bare = [], []
    own_columns: dict[tuple[str, ...], list[int]] = {}
    for key, held in value.items():
        for item in (held or [None]) if isinstance(held, list) else [held]:
            if not isinstance(item, dict):
                records.append({video: key, caption: item})
                bare += [item] if item else []
                continue
            fields = tuple(item)
            if fields not in own_columns:
                own_columns[fields] = find_columns(fields, required[0])
            if not (own := own_columns[fields]):
                records.append({video: key, **item})
            elif same_video(posix_name(str(item[fields[own[0]]])), posix_name(key)):
                records.append(item)
            else:
                return None
    return records if not bare or 2 * sum(map(_is_sentence, bare)) > len(bare) else None


def _is_sentence(item: Any) -> bool:
    return isinstance(item, str) and (" " in item.strip() or not item.isascii())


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


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
