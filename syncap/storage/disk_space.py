"""Saying that a disk is full."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from syncap.errors import SyncapError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """A failed write names no file, so `path` says where the block writes."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise SyncapError(
            f"There is no room to write {error.filename or path}: {error.strerror}. "
            "Free some space: `syncap clean` deletes the artifacts that no run uses."
        ) from error
