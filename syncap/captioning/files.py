"""The video files that a user names, and telling when one has been replaced."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from syncap.corpora.videos import frame_files, list_videos
from syncap.errors import SyncapError
from syncap.storage.digest_cache import file_state
from syncap.storage.digests import digest, file_digest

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


class Version(NamedTuple):
    """A video as it was when it was captioned."""

    state: str
    """Of its size and dates. While that stays, the video is not read again."""
    digest: str
    """Of all its bytes, or "" if they are not known."""

    @classmethod
    def of(cls, video: Path, known: Version | None = None) -> Version:
        state = video_state(video)
        return known if known and known.state == state else cls(state, _digest(video, state))


def video_state(video: Path) -> str:
    """Changes whenever the video is written, moved or replaced."""
    return digest(*map(file_state, _files_of(video)))


def quick_digest(video: Path) -> str:
    """A hash of a video's size and its middle, or "". It tells most videos apart, but not all."""
    with suppress(OSError):
        if files := _files_of(video):
            with files[len(files) // 2].open("rb", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(0, size - _SAMPLED_BYTES) // 2)
                return digest(len(files), size, file.read(_SAMPLED_BYTES).hex())
    return ""


@lru_cache(4096)
def _digest(video: Path, state: str) -> str:
    with suppress(OSError):
        if files := _files_of(video):
            return digest(*map(file_digest, files))
    return ""


def _files_of(video: Path) -> list[Path]:
    """The file, or a folder's frames. Not a pipe: opening it would never return."""
    with suppress(OSError):
        return [video] if video.is_file() else frame_files(video)
    return []
