"""Digests of files, remembered for as long as a file is untouched."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from syncap.compute import thread_count
from syncap.progress import progress
from syncap.storage.atomic import atomic
from syncap.storage.digests import file_digest
from syncap.storage.disk_space import needing_room

_SAVE_EVERY = 2000


class DigestCache:
    """Times decide only whether a file is read again; a digest depends on its bytes alone."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, list[str]] = {}
        with suppress(FileNotFoundError, ValueError):  # Losing this file costs only time.
            self._known = json.loads(store.read_bytes())

    def of(self, paths: Sequence[Path]) -> list[str]:
        """Each file's digest, or "" for one that can't be read."""
        here = str(Path.cwd())
        names = [os.path.join(here, path) for path in paths]  # noqa: PTH118 (a Path each is slow)
        states = {name: file_state(name, inode=True) for name in names}
        stale = [name for name in states if self._known.get(name, [""])[0] != states[name]]
        if stale:
            pool = ThreadPoolExecutor(thread_count())
            try:
                found = progress(pool.map(_digest, stale), "Reading files", "files", len(stale))
                for count, (name, value) in enumerate(zip(stale, found, strict=True), 1):
                    self._known[name] = [states[name] if value else "", value]
                    if count == len(stale) or count % max(_SAVE_EVERY, len(stale) // 10) == 0:
                        self._save()
            finally:
                pool.shutdown(cancel_futures=True)
        return [self._known[name][1] for name in names]

    def _save(self) -> None:
        with needing_room(self._store), atomic(self._store) as draft:
            draft.write_text(json.dumps(self._known))


def file_state(name: str | Path, inode: bool = False) -> str:
    """Changes whenever the file is written, moved or replaced.

    Only the `inode` tells apart two files of one size that were written at one moment, as when
    their folders are swapped. But on some network disks it changes by itself.
    """
    try:
        status = os.stat(name)  # noqa: PTH116 (as above)
    except OSError:
        return "absent"
    number = f" {status.st_ino}" if inode else ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}{number}"


def _digest(name: str) -> str:
    path = Path(name)
    try:
        return file_digest(path) if path.is_file() else ""  # Opening a pipe would never return.
    except OSError:
        return ""
