"""The cache: a folder for each artifact, `<stage>/<fingerprint>`, whole if it has its manifest."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from syncap.progress import log
from syncap.storage.atomic import atomic, commit
from syncap.storage.digest_cache import DigestCache
from syncap.storage.digests import digest, file_digest
from syncap.storage.provenance import read_stamp

MANIFEST = "artifact.json"
AFRESH = "afresh"
"""A file that `syncap redo` leaves in a scratch folder: the stage may copy no earlier work."""

_FINGERPRINT = re.compile("[0-9a-f]{10}-[0-9a-f]{16}")


def is_finished(artifact: Path) -> bool:
    return (artifact / MANIFEST).is_file()


def scratch(artifact: Path) -> Path:
    """The folder beside an artifact in which it is made."""
    return artifact.with_name(f".work-{artifact.name}")


def lock(artifact: Path) -> FileLock:
    """Held while an artifact is made. The system releases it when its holder dies."""
    return FileLock(artifact.parent.parent / "locks" / artifact.name)


@contextmanager
def turn(artifact: Path, name: str) -> Iterator[None]:
    """Hold an artifact's lock, and say so if that means waiting."""
    held = lock(artifact)
    try:
        acquired = held.acquire(blocking=False)
    except Timeout:
        log.info("%s: waiting for another process that is making it", name)
        acquired = held.acquire(poll_interval=0.2)
    with acquired:
        yield


def is_busy(artifact: Path) -> bool:
    try:
        with lock(artifact).acquire(blocking=False):
            return False
    except Timeout:
        return True


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def size_of(folder: Path) -> int:
    return sum((folder / name).stat().st_size for name in files_in(folder))


def read_manifest(artifact: Path) -> dict[str, Any]:
    """What made an artifact and what it holds, or `{}` if that can't be read."""
    try:
        return read_stamp((artifact / MANIFEST).read_bytes(), artifact)
    except OSError, ValueError:
        return {}


def artifacts_in(cache: Path) -> list[Path]:
    """Every artifact, finished or begun. Any other folder, such as a copy, is the user's."""
    found = {path.with_name(path.name.removeprefix(".work-")) for path in cache.glob("[A-Z]*/*/")}
    ours = (path for path in found if _FINGERPRINT.fullmatch(path.name))
    return sorted(
        path
        for path in ours
        if read_manifest(path).get("stage") == path.parent.name
        or (scratch(path).exists() and path.parent.name.isidentifier() and not is_finished(path))
    )


def damaged(artifacts: Iterable[Path], digests: DigestCache) -> dict[Path, Path]:
    """Those of some artifacts that have a file which is no longer as written, with that file."""
    written = [
        (artifact, artifact / name, value)
        for artifact in artifacts
        for name, value in read_manifest(artifact).get("files", {MANIFEST: "unreadable"}).items()
    ]
    found = zip(written, digests.of([file for _, file, _ in written]), strict=True)
    return {artifact: file for (artifact, file, value), now in found if now != value}


def with_followers(cache: Path, artifacts: list[Path], planned: Iterable[dict]) -> list[Path]:
    """Those of some artifacts that exist, and all made from them. `planned` adds begun ones."""
    existing = artifacts_in(cache)
    steps = [*planned, *filter(None, map(read_manifest, existing))]
    chosen = new = {artifact.name for artifact in artifacts}
    while new := {s["fingerprint"] for s in steps if new & {*s["inputs"].values()}} - chosen:
        chosen = chosen | new
    return [artifact for artifact in existing if artifact.name in chosen]


def install(draft: Path, artifact: Path) -> None:
    """Make a folder with its manifest the artifact, beside any files that a user left there."""
    if not artifact.exists():
        commit(draft, artifact)
        return
    _delete_files(artifact)
    shutil.copytree(draft, artifact, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True)
    commit(draft / MANIFEST, artifact / MANIFEST)


def remove(artifact: Path) -> None:
    """Delete an artifact's own files and its checkpoints."""
    with lock(artifact):
        shutil.rmtree(scratch(artifact), ignore_errors=True)
        _delete_files(artifact)


def keep_copy(model: Path, name: Path, unless_like: Path | None = None) -> None:
    """Copy a folder of trained weights that is about to go, to `name` with the weights' digest."""

    def weights(folder: Path) -> str:
        return digest(*map(file_digest, sorted(folder.rglob("*.safetensors"))))[:8]

    if model.is_dir() and (mark := weights(model)) != (unless_like and weights(unless_like)):
        if not (kept := name.with_name(f"{name.name}-{mark}")).exists():
            with atomic(kept) as draft:
                shutil.copytree(model, draft, symlinks=True)
        log.info("The earlier %s is kept in %s", name.name, kept)


def _delete_files(artifact: Path) -> None:
    if artifact.is_symlink():  # What it points to belongs to another cache.
        artifact.unlink()
    for name in [MANIFEST, *read_manifest(artifact).get("files", {})]:
        (artifact / name).unlink(missing_ok=True)
    for folder, _, _ in artifact.walk(top_down=False):
        with suppress(OSError):
            folder.rmdir()
