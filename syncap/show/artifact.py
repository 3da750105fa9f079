"""A finished step's folder in the cache."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from rich.console import RenderableType

from syncap.errors import SyncapError
from syncap.progress import duration
from syncap.show.layout import facts, files, provenance, titled
from syncap.storage.artifacts import MANIFEST, read_manifest


def show(path: Path, rows: int) -> Iterator[RenderableType]:
    manifest = read_manifest(path)
    if not manifest:
        raise SyncapError(
            f"{path / MANIFEST} is damaged. Delete {path} and run the pipeline again."
        )
    finished = datetime.fromtimestamp(manifest.pop("finished")).astimezone()
    about = {
        "kind": "cached artifact",
        "finished": f"{finished:%Y-%m-%d %H:%M:%S %Z}",
        "took": duration(manifest.pop("seconds")),
    }
    if gone := [name for name in manifest.pop("files") if not (path / name).is_file()]:
        about["missing files"] = ", ".join(gone)
    yield titled(str(path), facts(about.items()))
    yield provenance(manifest)
    yield files(path)
