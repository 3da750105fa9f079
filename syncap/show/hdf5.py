"""An HDF5 file, of which only the first keys and a few of their values are read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from rich.console import RenderableType
from rich.filesize import decimal

from syncap.errors import SyncapError
from syncap.show.layout import Records, columns, facts, provenance, titled
from syncap.storage.provenance import STAMP_KEY, read_stamp

_SURVEYED = 1000
_VALUES = 4


def show(path: Path, rows: int) -> Iterator[RenderableType]:
    most = max(_SURVEYED, rows)
    try:
        with h5py.File(path, "r", locking=False) as file:
            stamp = read_stamp(file.attrs.get(STAMP_KEY), path)
            found = _datasets(file, most + 1)
            whole, found = len(found) <= most, found[:most]
            count = f"{len(found):,}" if whole else f"{len(file):,} at the top level"
            kinds = Counter((dataset.shape, str(dataset.dtype)) for _, dataset in found)
            sample = [_sample(key, dataset) for key, dataset in found[:rows]]
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise SyncapError(f"Can't read {path} as an HDF5 file: {error}") from error
    size = decimal(path.stat().st_size)
    yield titled(str(path), facts([("kind", "HDF5 file"), ("keys", count), ("size", size)]))
    shapes = [(shape, dtype, f"{n:,}") for (shape, dtype), n in kinds.most_common(10)]
    title = "Shapes" if len(kinds) == len(shapes) else f"The commonest of {len(kinds):,} shapes"
    title += "" if whole else f" of the first {most:,} keys"
    yield titled(title, columns(["shape", "type", "keys"], shapes, right=["keys"]))
    yield provenance(stamp)
    if sample:
        yield titled("First keys", Records(["key", "length", "first values"], sample))


def _datasets(file: h5py.File, most: int) -> list[tuple[str, h5py.Dataset]]:
    """The first datasets by name, also those in groups. No link is followed."""
    found = []

    def visit(key: str, item: Any) -> bool | None:
        if isinstance(item, h5py.Dataset):
            found.append((key, item))
        return len(found) == most or None  # Any value but None ends the visit.

    file.visititems(visit)
    return found


def _sample(key: str, dataset: h5py.Dataset) -> tuple[str, Any, list[Any]]:
    corner = (*[0] * (dataset.ndim - 1), slice(_VALUES)) if dataset.ndim else ()
    values = np.atleast_1d(dataset[corner]).tolist() if dataset.size else []
    return key, dataset.attrs.get("length"), values
