"""Stamped Parquet tables."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from syncap.errors import SyncapError
from syncap.storage.atomic import atomic
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp


def write_table(table: pa.Table, path: Path, **facts: Any) -> None:
    """Write `table` whole, with `facts` in its stamp."""
    stamped = table.replace_schema_metadata({STAMP_KEY: json.dumps(stamp(**facts))})
    with atomic(path) as draft, draft.open("wb") as file:
        pq.write_table(stamped, file, compression="zstd")


def read_table(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Read a table, or some of its columns."""
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file).read(columns)
    except (OSError, pa.ArrowException) as error:
        raise SyncapError(f"Can't read {path} as a Parquet table: {error}") from error
    table_stamp(table, path)
    return table


def read_split(path: Path, split: str, columns: Sequence[str]) -> pa.Table:
    """Some columns of one split of a table."""
    table = read_table(path, ["split", *columns])
    return table.filter(pc.field("split") == split).select(columns)


def stored_trees(path: Path, column: str, texts: Sequence[str]) -> dict[str, str | None]:
    """The trees of those of `texts` that stand in a column of a parsed table."""
    table = read_table(path, [column, "tree"])
    table = table.filter(pc.is_in(table[column], pa.array(texts, pa.string())))
    return dict(zip(table[column].to_pylist(), table["tree"].to_pylist(), strict=True))


def table_stamp(table: pa.Table, path: Path) -> dict[str, Any]:
    """The stamp of a table that was read from `path`."""
    return read_stamp((table.schema.metadata or {}).get(STAMP_KEY.encode()), path)


def table_digest(table: pa.Table) -> str:
    """A short hash of a table's values, whatever wrote them and however they are chunked."""
    hashed = hashlib.sha256()
    for column in table.columns:
        for start in range(0, len(column), 100_000):
            hashed.update(json.dumps(column.slice(start, 100_000).to_pylist()).encode())
    return hashed.hexdigest()[:16]
