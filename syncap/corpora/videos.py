"""Listing video files, and finding the one that an annotation names."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from syncap.errors import SyncapError

_SUFFIXES = """3g2 3gp asf avi divx dv f4v flv gif h264 hevc m2ts m2v m4a m4v mjpeg mkv mov mp4 mpeg
mpg mts mxf ogg ogv qt rm rmvb ts vob webm wmv y4m"""
VIDEO_SUFFIXES = frozenset(_SUFFIXES.split())
_FRAME = re.compile(r"(?!\.|flow).*\d.*\.(jpe?g|png|webp|bmp)", re.IGNORECASE)


def list_videos(paths: Sequence[Path]) -> dict[str, Path]:
    """The videos in folders, by their POSIX path within the folder, and files by their name.

    Where two of `paths` hold the same name, each is given with its folder's name in front.
    In a folder with no video file, each folder of numbered pictures is a video.
    """
    found: dict[Path, tuple[str, str]] = {}
    for path in paths:
        if path.is_dir() and (names := _videos_in(path)) != [""]:
            folder = path.resolve().name
            found |= {path / name: (folder, name) for name in names}
        elif path.exists():
            whole = Path(os.path.normpath(path.absolute()))
            found[path] = (whole.parent.name, whole.name)
        else:
            raise SyncapError(f"There is no video or folder {path}. Check the path.")
    uses = Counter(name for _, name in found.values())
    videos: dict[str, Path] = {}
    for file, (folder, name) in found.items():
        name = name if uses[name] == 1 else f"{folder}/{name}"
        if videos.setdefault(name, file) is not file:
            raise SyncapError(
                f"{videos[name]} and {file} can't be told apart. Name a folder that holds both."
            )
    return dict(sorted(videos.items()))


def frame_files(folder: Path) -> list[Path]:
    """A folder's longest series of numbered pictures, in order, leaving out optical flow's."""
    series = defaultdict(list)
    for file in sorted(folder.iterdir()):
        if _FRAME.fullmatch(file.name):
            series[re.sub(r"\d+", "0", file.name)].append(file)
    longest = max(series.values(), key=len, default=[])
    return sorted(longest, key=lambda file: list(map(int, re.findall(r"\d+", file.name))))


def _videos_in(folder: Path) -> list[str]:
    """Pictures among video files are thumbnails or copies. `[""]` is the folder itself."""
    files, with_pictures = [], set()
    for name in _walk(folder, "", frozenset()):
        parent, _, own = name.rpartition("/")
        if without_suffix(own) != own:
            files.append(name)
        elif _FRAME.fullmatch(own):
            with_pictures.add(parent)
    return files or [
        name
        for name in with_pictures - {""} or with_pictures
        if len(frame_files(folder / name)) > 1
    ]


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
    if (real := folder.resolve()) in above:  # A link back up the tree.
        return
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in visible:
        if entry.is_dir():
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", above | {real})
        elif entry.is_file() or not Path(entry).exists():  # A dangling link is reported later.
            yield prefix + entry.name


def without_suffix(name: str) -> str:
    """`a/b.mp4` gives `a/b`; `take.2`, whose suffix is no video's, stays whole."""
    stem, _, suffix = name.rpartition(".")
    return stem if stem and suffix.lower() in VIDEO_SUFFIXES else name


def posix_name(typed: str) -> str:
    """A path as someone typed it on any system, with plain slashes and no `.` or `..`."""
    parts = typed.strip('"').replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def video_key(name: str) -> str:
    """A video's name without its extension, letter case or form of accents."""
    return _fold(without_suffix(name))


def same_video(first: str, second: str) -> bool:
    """Whether two names differ only by extension, letter case and folders left out."""
    one, other = video_key(first), video_key(second)
    return one in _tails(other) or other in _tails(one)


class VideoIndex:
    """Finds a file by its name, with or without its extension and its folders."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._ending: dict[str, list[str]] = defaultdict(list)
        for name in names:
            for form in {_fold(name), video_key(name)}:
                self._whole[form].append(name)
                for tail in _tails(form)[1:]:
                    self._ending[tail].append(name)

    def find(self, *names: str) -> str | None:
        """The file that best fits the first of `names` that any file fits."""
        for name in names:
            for form in (name, without_suffix(name)):
                if fits := self._fits(_fold(form)):
                    exact = [file for file in fits if form in (file, without_suffix(file))]
                    best, *rivals = exact or fits
                    if rivals:
                        raise SyncapError(
                            f"The video '{name}' could be {best} or {rivals[0]}. Write its "
                            "folder and extension in the annotations, or move one file away."
                        )
                    return best
        return None

    def _fits(self, key: str) -> list[str]:
        shorter = (self._whole[tail] for tail in _tails(key) if tail in self._whole)
        return self._whole.get(key) or self._ending.get(key) or next(shorter, [])


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents decomposed.


def _tails(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[index:]) for index in range(len(parts))]


def source_video(url: str) -> str:
    """The id in a YouTube address, or else the address. Clips of one source share a split."""
    return url.rpartition("v=")[2]
