"""Where annotation files lie: in the named folders, in split subfolders, or beside videos."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from syncap.corpora.split_names import is_held_out, split_in
from syncap.corpora.videos import list_videos, without_suffix
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)
MSVD_LISTS = ("youtube_mapping", "train_list", "val_list", "test_list")

_PER_VIDEO_SUFFIXES = (".txt", ".srt", ".vtt", ".csv", ".tsv")
_LANGUAGE = re.compile(r"(.+)\.(en|[a-z]{2})(?:(?<=en)g)?(?:[-_][A-Za-z]+)?")
_SWINBERT_EXTRA = re.compile(r".*[._](img|label|linelist|hw)\.tsv")


def annotation_files(paths: Sequence[Path]) -> list[Path]:
    """Every file whose content can matter: those named, those in the folders, MSVD's lists."""
    files = []
    for path in paths:
        files += files_of(path)
        if path.is_dir():
            files += [file for folder in split_folders(path) for file in files_of(folder)]
            with suppress(PermissionError):  # Reading says so, if it needs them.
                files += per_video_files(path)
        else:
            files += [file for stem in MSVD_LISTS if (file := text_file(path.parent, stem))]
    return list(dict.fromkeys(files))


def files_of(path: Path) -> list[Path]:
    """The file itself, or a folder's tables and text files, without hidden and lock files."""
    if not path.exists():
        raise SyncapError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return [path]
    files = _visible_files(path, (*TABLE_SUFFIXES, ".txt"))
    if any(file.name.endswith(".caption.tsv") for file in files):
        return [file for file in files if not _SWINBERT_EXTRA.fullmatch(file.name)]
    return files


def per_video_files(folder: Path) -> list[Path]:
    """Files that may each describe one video. In subfolders, only those of the videos' folders."""
    holders = {video.parent for video in list_videos([folder]).values() if video != folder}
    folders = dict.fromkeys([folder, *split_folders(folder), *sorted(holders)])
    return [file for each in folders for file in _visible_files(each, _PER_VIDEO_SUFFIXES)]


def video_and_language(file: Path) -> tuple[str, str]:
    """What a file's name says of them: `talk` and `en` for `talk.en-US.srt`."""
    stem = Path(re.sub(r"(?i)\.gz$", "", file.name)).stem
    is_subtitles = content_suffix(file) in (".srt", ".vtt")
    if is_subtitles and stem == without_suffix(stem) and (tagged := _LANGUAGE.fullmatch(stem)):
        return tagged[1], tagged[2]
    return stem, ""


def _visible_files(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    return [
        file
        for file in sorted(folder.iterdir())
        if content_suffix(file) in suffixes
        and not file.name.startswith((".", "~$"))
        and file.is_file()
    ]


def split_folders(folder: Path) -> list[Path]:
    """The subfolders that are named for splits."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_dir() and entry.name[0] != "."]
    return [folder / name for name in sorted(names) if split_in(name) or is_held_out(name)]


def text_file(folder: Path, stem: str) -> Path | None:
    """`stem`.txt in `folder`, gzipped or not, if it is there."""
    files = (folder / f"{stem}.txt", folder / f"{stem}.txt.gz")
    return next((file for file in files if file.is_file()), None)
