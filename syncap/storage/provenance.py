"""The stamp that every stored file carries: its format version and what made it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from syncap import __version__
from syncap.errors import SyncapError

FORMAT_VERSION = 1
STAMP_KEY = "syncap"
"""The Parquet metadata key, HDF5 attribute or JSON key that holds the stamp."""
RESTORE = "Copy it again, or delete its folder and run the pipeline."

_maker: ContextVar[Mapping[str, Any] | None] = ContextVar("maker", default=None)


@contextmanager
def made_by(origin: Mapping[str, Any]) -> Iterator[None]:
    """Record `origin` (a stage, its settings and its inputs) in every stamp made in the block."""
    token = _maker.set(origin)
    try:
        yield
    finally:
        _maker.reset(token)


def stamp(**facts: Any) -> dict[str, Any]:
    """The stamp for a file written now, with any further facts about it."""
    return {"format": FORMAT_VERSION, "version": __version__, **(_maker.get() or {}), **facts}


def read_stamp(stored: str | bytes | Mapping[str, Any] | None, path: Path) -> dict[str, Any]:
    """Decode a file's stamp, refusing a format from a later release. No stamp gives `{}`."""
    found = json.loads(stored) if isinstance(stored, str | bytes) else dict(stored or {})
    if found.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise SyncapError(
            f"{path} is in format {found['format']}, and this syncap reads up to format "
            f"{FORMAT_VERSION}. Upgrade syncap."
        )
    return found


def read_json(path: Path, *needed: str) -> Any:
    """The content of one of syncap's JSON files, which must have the `needed` keys."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SyncapError(f"Can't read {path}: {error}. {RESTORE}") from error
    keys = content if isinstance(content, dict) else {}
    read_stamp(keys.get(STAMP_KEY), path)
    if absent := [key for key in needed if key not in keys]:
        raise SyncapError(f"{path} lacks '{absent[0]}'. {RESTORE}")
    return content
