"""A folder's files, with their sizes."""

from pathlib import Path

from rich.console import RenderableType
from rich.filesize import decimal

from syncap.show.layout import cell, facts, titled
from syncap.storage.artifacts import files_in

_MOST_FILES = 30


def files(folder: Path) -> RenderableType:
    sizes = {name: (folder / name).stat().st_size for name in files_in(folder)}
    listed = [(name, decimal(size)) for name, size in sizes.items()][:_MOST_FILES]
    rest = [cell(f"and {len(sizes) - len(listed):,} more")] if len(sizes) > len(listed) else []
    return titled(f"Files, {decimal(sum(sizes.values()))} in all", facts(listed), *rest)
