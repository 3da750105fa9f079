"""The records of a user's Parquet file, which is measured before it is expanded."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from syncap.errors import SyncapError
from syncap.storage.text import MAX_BYTES, check_count, check_size

_BATCH_ROWS = 16384


def parquet_records(path: Path) -> list[dict[str, Any]]:
    """Each row, by column."""
    try:
        with path.open("rb") as file:
            _check_expansion(file, path)
            batches = pq.ParquetFile(file).iter_batches(_BATCH_ROWS)
            return [record for batch in batches for record in batch.to_pylist()]
    except (OSError, UnicodeDecodeError, pa.ArrowException) as error:
        raise SyncapError(f"Can't read {path} as Parquet: {error} Export it again.") from error


def _check_expansion(file: IO[bytes], path: Path) -> None:
    """Parquet stores a repeated cell once, so its own sizes don't bound the memory it takes."""
    metadata = pq.read_metadata(file)
    columns = [metadata.schema.column(at) for at in range(metadata.num_columns)]
    chunks = [
        (column, metadata.row_group(group).column(at))
        for group in range(metadata.num_row_groups)
        for at, column in enumerate(columns)
    ]
    check_count(path, sum(chunk.num_values for _, chunk in chunks), "cells")
    check_size(path, sum(chunk.total_uncompressed_size for _, chunk in chunks))
    size = sum(column.length * chunk.num_values for column, chunk in chunks)  # Of fixed widths.
    check_size(path, size)
    # Text is read as a dictionary, which keeps repeats folded. Arrow can't do so with delta
    # encodings, where a batch is kept small instead: no cell is larger than its chunk.
    texts = [(column, chunk) for column, chunk in chunks if column.physical_type == "BYTE_ARRAY"]
    deltas = [(column, chunk) for column, chunk in texts if "DELTA" in "".join(chunk.encodings)]
    folded = {column.path for column, _ in texts} - {column.path for column, _ in deltas}
    largest_row = sum(chunk.total_uncompressed_size for _, chunk in deltas)
    rows = min(MAX_BYTES // (largest_row + 1) + 1, _BATCH_ROWS)
    parquet = pq.ParquetFile(file, read_dictionary=sorted(folded))
    for group in range(metadata.num_row_groups):  # Each has dictionaries of its own.
        for batch in parquet.iter_batches(rows, row_groups=[group]):
            size += sum(part for array in batch.columns for part in _expanded_sizes(array))
            check_size(path, size)


def _expanded_sizes(array: pa.Array) -> Iterator[int]:
    """The bytes of each part of `array`, with every repeat written out."""
    if isinstance(array, pa.DictionaryArray):
        yield pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    elif isinstance(array, pa.StructArray):
        for field in array.flatten():
            yield from _expanded_sizes(field)
    elif pa.types.is_nested(array.type):
        yield from _expanded_sizes(array.values)
    else:
        yield array.nbytes
