"""Settings as fingerprints hold them: a file counts by its bytes, and a model by its revision."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from syncap.errors import SyncapError
from syncap.pretrained import Part
from syncap.setting import values_of
from syncap.storage.artifacts import files_in
from syncap.storage.atomic import atomic
from syncap.storage.digest_cache import DigestCache
from syncap.storage.digests import digest


class Fetchable(Protocol):
    def fetch(self) -> object: ...


@dataclass(frozen=True)
class Files:
    """Some files, and the files in some folders, that a stage reads from outside the cache."""

    paths: Collection[Path]
    setting: str
    """The setting that names them."""

    def listed(self) -> list[tuple[str, Path]]:
        return [
            pair
            for path in self.paths
            for pair in (
                [(name, path / name) for name in files_in(path)]
                if path.is_dir()
                else [(path.name, path)]
            )
        ]

    def digest(self, digests: DigestCache) -> str:
        """Of their names and bytes, and not of their place."""
        files = self.listed()
        found = digests.of([file for _, file in files])
        if "" in found:
            unread = files[found.index("")][1]
            raise SyncapError(f"{self.setting}: can't read {unread}. Mend the path.")
        return digest([name for name, _ in files], found)


def section(name: str, settings: Any, without: Collection[str] = ()) -> dict[str, Any]:
    """The settings of a section that affect results, by names such as `[train] epochs`."""
    found = {}
    for key, value in values_of(settings, "result").items():
        if key not in without:
            paths, known = local_paths(key, getattr(settings, key)), f"[{name}] {key}"
            found[known] = Files(paths, known) if paths else value
    return found


def local_paths(key: str, value: Any) -> list[Path]:
    """The files that a setting names. A pretrained part is a name on the hub or a local path."""
    if isinstance(value, str) and value and key.endswith(("model", "encoder")):
        return [Path(value)] if Path(value).exists() else []
    values = value if isinstance(value, tuple) else (value,)
    return [item for item in values if isinstance(item, Path)]


def moved_revisions(parts: Iterable[Fetchable], cache: Path) -> dict[str, str]:
    """The commits of unpinned hub models, where they are not the first that this cache has seen."""
    moved = {}
    for part in parts:
        if isinstance(part, Part) and (commit := part.unpinned_commit()):
            first = cache / "revisions" / f"{digest(part.name)}.json"
            if not first.exists():
                with atomic(first) as draft:
                    draft.write_text(json.dumps({part.name: commit}))
            if json.loads(first.read_bytes())[part.name] != commit:
                moved[f"the revision of {part.name}"] = commit
    return moved
