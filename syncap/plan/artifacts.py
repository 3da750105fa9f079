"""Filling, checking and removing a step's folder. A folder that has its final name is whole."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from syncap.errors import SyncapError
from syncap.plan.step import Step
from syncap.progress import log
from syncap.storage.atomic import commit
from syncap.storage.digest_cache import DigestCache
from syncap.storage.digests import file_digest
from syncap.storage.disk_space import needing_room
from syncap.storage.provenance import made_by, read_stamp, stamp

MANIFEST = "artifact.json"
AFRESH = "afresh"
"""A file that `syncap redo` leaves in a step's scratch folder: the step may copy no rows."""

Builder = Callable[[Path, Path], None]
"""Fills its first folder. The second outlives a crash, for checkpoints."""


def build(step: Step, builder: Builder) -> None:
    """Make a step's artifact, unless another process that shares the cache makes it first."""
    with needing_room(step.path), _turn(step):
        if step.done():
            return
        out, work = scratch(step.path) / "out", scratch(step.path) / "work"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        work.mkdir(exist_ok=True)
        start = time.monotonic()
        with made_by(step.describe()):
            builder(out, work)
            (out / MANIFEST).unlink(missing_ok=True)  # A builder may copy another artifact whole.
            files = {name: file_digest(out / name) for name in files_in(out)}
            if not files:
                raise SyncapError(f"{step.title} wrote nothing.")
            facts = stamp(files=files, seconds=time.monotonic() - start, finished=time.time())
        (out / MANIFEST).write_text(json.dumps(facts, indent=1))
        commit(out, step.path)
        tidy(step)


def tidy(step: Step) -> None:
    """Delete the checkpoints of a finished step."""
    if step.done():
        shutil.rmtree(scratch(step.path), ignore_errors=True)


def scratch(artifact: Path) -> Path:
    """The folder beside an artifact in which it is made."""
    return artifact.with_name(f".work-{artifact.name}")


def lock(artifact: Path) -> FileLock:
    """Held while an artifact is made. The system releases it when its holder dies."""
    return FileLock(artifact.parent.parent / "locks" / artifact.name)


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


def damaged(artifacts: list[Path], digests: DigestCache) -> list[Path]:
    """The files of these artifacts that are no longer what was written."""
    written: dict[Path, str] = {}
    for artifact in artifacts:
        files = read_manifest(artifact).get("files", {MANIFEST: "unreadable"})
        written |= {artifact / name: value for name, value in files.items()}
    found = digests.of(list(written))
    return [path for path, value in zip(written, found, strict=True) if value != written[path]]


def require_whole(steps: list[Step], digests: DigestCache) -> None:
    """Stop if a finished step's artifact has been damaged."""
    finished = [step for step in steps if step.done()]
    if faults := damaged([step.path for step in finished], digests):
        lines = [
            f"{file} ({step.title}) is damaged or gone. To rebuild it, delete the folder "
            f"{step.path} and run the same command again."
            for file in faults
            for step in finished
            if file.is_relative_to(step.path)
        ]
        raise SyncapError("\n".join(lines))


def remove(artifact: Path) -> None:
    """Delete an artifact and its checkpoints, never leaving half of it under its name."""
    with lock(artifact):
        shutil.rmtree(scratch(artifact), ignore_errors=True)
        if artifact.exists():
            shutil.rmtree(artifact.rename(scratch(artifact)))


@contextmanager
def _turn(step: Step) -> Iterator[None]:
    turn = lock(step.path)
    try:
        turn.acquire(blocking=False)
    except Timeout:
        log.info("%s: waiting for another process that is making it", step.title)
        turn.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        turn.release()
