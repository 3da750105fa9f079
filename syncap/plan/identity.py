"""Settings as fingerprints hold them: a file counts by its bytes, never by its place."""

import dataclasses
from collections.abc import Collection
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.plan.artifacts import files_in
from syncap.setting import values_of
from syncap.storage.digest_cache import DigestCache
from syncap.storage.digests import digest


def identity(
    section: str, settings: Any, digests: DigestCache, without: Collection[str] = ()
) -> dict[str, Any]:
    """The settings of a section that affect results, by the names that users know."""
    found = {}
    for key, value in values_of(settings, "result").items():
        if key not in without:
            name = f"[{section}] {key}"
            paths = _paths(key, getattr(settings, key))
            found[name] = content(paths, digests, name) if paths else value
    return found


def content(paths: Collection[Path], digests: DigestCache, setting: str) -> str:
    """One digest of the names and bytes of some files, and of the files in some folders."""
    files = [
        (name, path / name) if path.is_dir() else (path.name, path)
        for path in paths
        for name in (files_in(path) if path.is_dir() else [path.name])
    ]
    found = digests.of([file for _, file in files])
    if "" in found:
        raise SyncapError(f"{setting}: can't read {files[found.index('')][1]}. Mend the path.")
    return digest([name for name, _ in files], found)


def anchored(settings: Any) -> Any:
    """`settings` with a local `model` named absolutely, so that it is found from any folder."""
    local = _paths("model", settings.model)
    return dataclasses.replace(settings, model=str(local[0].absolute())) if local else settings


def _paths(key: str, value: Any) -> list[Path]:
    """The files that a setting names. A pretrained part is a name on the hub or a local path."""
    if isinstance(value, str) and value and key.endswith(("model", "encoder")):
        return [Path(value)] if Path(value).exists() else []
    values = value if isinstance(value, tuple) else (value,)
    return [item for item in values if isinstance(item, Path)]
