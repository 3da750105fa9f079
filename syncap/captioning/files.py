"""The video files that a user names, and telling when one has been replaced."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from syncap.corpora.videos import frame_files, list_videos
from syncap.errors import SyncapError
from syncap.storage.digests import digest

_SAMPLED_BYTES = 4096


def video_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files, and the videos in the folders and their subfolders."""
    files: list[Path] = []
    for typed in paths:
        path = Path(typed).expanduser()
        if not (found := list_videos([path]) if path.is_dir() else {"": path}):
            raise SyncapError(f"The folder {typed} holds no video files.")
        files += found.values()
    return files


def is_one_video(path: str | os.PathLike[str]) -> bool:
    """Whether it is a file or a folder of frames, and not a folder of videos."""
    return video_files([path]) == [Path(path).expanduser()]


def quick_digest(path: Path) -> str:
    """A hash of a file's size and its middle, or "" if it can't be read.

    It tells when a video has been replaced, without reading a whole collection.
    """
    try:
        if path.is_dir():
            frames = frame_files(path)
            return digest(len(frames), quick_digest(frames[len(frames) // 2])) if frames else ""
        if not path.is_file():  # Opening a pipe would never return.
            return ""
        with path.open("rb", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _SAMPLED_BYTES) // 2)
            return hashlib.sha256(b"%d " % size + file.read(_SAMPLED_BYTES)).hexdigest()[:16]
    except OSError:
        return ""
