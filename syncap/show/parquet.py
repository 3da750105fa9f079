"""A Parquet table, of which only the footer and the first rows are read."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from rich.console import RenderableType
from rich.filesize import decimal
from rich.tree import Tree as Drawing

from syncap.errors import SyncapError
from syncap.show.layout import Records, cell, facts, provenance, titled
from syncap.storage.tables import table_stamp
from syncap.syntax.trees import Tree, read_tree


def show(path: Path, rows: int) -> Iterator[RenderableType]:
    count, head = _head(path, rows)
    size = decimal(path.stat().st_size)
    yield titled(
        str(path), facts([("kind", "Parquet table"), ("rows", f"{count:,}"), ("size", size)])
    )
    yield titled("Columns", facts((field.name, _type(field.type)) for field in head.schema))
    yield provenance(table_stamp(head, path))
    if len(head):
        values = list(zip(*(column.to_pylist() for column in head.columns), strict=True))
        yield titled(f"Rows 1–{len(head):,} of {count:,}", Records(head.column_names, values))
    if head.column_names.count("tree") == 1:
        yield from _first_tree(head["tree"].to_pylist())


def _head(path: Path, rows: int) -> tuple[int, pa.Table]:
    """The number of rows, and the first `rows` of them."""
    try:
        with path.open("rb") as handle:
            # Unbuffered, a whole row group would be read for its first row.
            file = pq.ParquetFile(handle, buffer_size=1 << 16, pre_buffer=False)
            batch = next(file.iter_batches(rows, use_threads=False), None) if rows else None
            head = pa.Table.from_batches([batch] if batch else [], file.schema_arrow)
            return file.metadata.num_rows, head
    except (OSError, pa.ArrowException) as error:
        raise SyncapError(f"Can't read {path} as a Parquet table: {error}") from error


def _type(kind: pa.DataType) -> str:
    return f"list of {_type(kind.value_type)}" if pa.types.is_list(kind) else str(kind)


def _first_tree(trees: list[object]) -> Iterator[RenderableType]:
    for number, brackets in enumerate(trees, 1):
        with suppress(SyncapError):  # A row with no parse, or another program's `tree` column.
            yield titled(f"The tree of row {number}", _draw(read_tree(str(brackets))))
            return


def _draw(tree: Tree) -> Drawing:
    """A node on each line, with each word beside its tag."""
    opened = [Drawing("")]
    for node in tree.walk():
        if node is None:
            opened.pop()
            continue
        label = cell(node.label) + cell(f" {node.word}" if node.word else "", "bold")
        opened.append(opened[-1].add(label))
    return opened[0].children[0]
