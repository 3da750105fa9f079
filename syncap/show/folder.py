"""What folders have in common: files with sizes, and stamped JSON."""

import json
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.filesize import decimal

from syncap.errors import SyncapError
from syncap.plan.artifacts import files_in
from syncap.show.layout import cell, facts, titled
from syncap.storage.provenance import STAMP_KEY, read_stamp

_MOST_FILES = 30


def files(folder: Path) -> RenderableType:
    sizes = {name: (folder / name).stat().st_size for name in files_in(folder)}
    listed = [(name, decimal(size)) for name, size in sizes.items()][:_MOST_FILES]
    rest = [cell(f"and {len(sizes) - len(listed):,} more")] if len(sizes) > len(listed) else []
    return titled(f"Files, {decimal(sum(sizes.values()))} in all", facts(listed), *rest)


def read_stamped(path: Path) -> dict[str, Any]:
    """The content of one of syncap's JSON files."""
    try:
        content = json.loads(path.read_bytes())
        read_stamp(content[STAMP_KEY], path)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SyncapError(
            f"Can't read {path}: {error}. Copy it again, or delete it and run the pipeline."
        ) from error
    return content
