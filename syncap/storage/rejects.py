"""What a stage had to leave out, and why."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from syncap.errors import inert
from syncap.storage.tables import read_table, write_table

REJECTS = "rejects.parquet"


class Reject(NamedTuple):
    """One lost item. `reason` is a short phrase to count by; `detail` holds the particulars."""

    kind: str
    """`clip`, `caption` or `exemplar`."""
    clip_id: str
    reason: str
    detail: str = ""


_SCHEMA = pa.schema([(name, pa.string()) for name in Reject._fields])


def write_rejects(rejects: Iterable[Reject], folder: Path) -> None:
    write_table(pa.Table.from_pylist([row._asdict() for row in rejects], _SCHEMA), folder / REJECTS)


def read_rejects(folder: Path) -> list[Reject]:
    return [Reject(**row) for row in read_table(folder / REJECTS).to_pylist()]


def count_by_reason(rejects: Sequence[Reject]) -> list[str]:
    """A line for each kind of loss, the commonest first."""
    first = {(row.kind, row.reason): row.clip_id or row.detail for row in reversed(rejects)}
    return [
        inert(f"  {count:,} × {kind}: {reason}, such as {first[kind, reason]:.60}")
        for (kind, reason), count in Counter((r.kind, r.reason) for r in rejects).most_common()
    ]
