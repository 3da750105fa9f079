"""From the paths that a user names to the clips to caption."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from syncap.captioning.rows import Row
from syncap.captioning.scenes import find_shots
from syncap.captioning.splitting import Span, Splitting
from syncap.corpora.videos import frame_files, list_videos
from syncap.errors import SyncapError
from syncap.storage.digests import digest
from syncap.video.clip import Clip
from syncap.video.container import Unusable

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


def clip_groups(
    files: Sequence[Path], splitting: Splitting, known: dict[Path, list[Span]] | None = None
) -> Iterator[list[Clip] | Row]:
    """Clips to decode together: all of them, or each split file's, or else that file's error.

    `known` has the parts of the files that have been split, and gains those of the others.
    """
    if splitting.split is None:
        yield [
            Clip(str(number), file, *span)
            for number, file in enumerate(files)
            for span in splitting.spans
        ]
        return
    known = {} if known is None else known
    for file in files:
        try:
            if file not in known:
                known[file] = splitting.parts(*find_shots(file, splitting.split == "scenes"))
        except Unusable as fault:
            yield Row(str(file), error=": ".join(fault.args))
        else:
            yield [Clip("", file, *span) for span in known[file]]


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
