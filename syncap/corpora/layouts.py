"""Where annotation files lie: in the named folders, in split subfolders, or beside MSVD's."""

import os
from collections.abc import Sequence
from pathlib import Path

from syncap.corpora.split_names import is_held_out, split_in
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)
MSVD_LISTS = ("youtube_mapping", "train_list", "val_list", "test_list")


def annotation_files(paths: Sequence[Path]) -> list[Path]:
    """Every file whose content can matter: those named, those in the folders, MSVD's lists."""
    files = []
    for path in paths:
        files += files_of(path)
        if path.is_dir():
            files += [file for folder in split_folders(path) for file in files_of(folder)]
        else:
            files += [file for stem in MSVD_LISTS if (file := text_file(path.parent, stem))]
    return list(dict.fromkeys(files))


def files_of(path: Path) -> list[Path]:
    """The file itself, or a folder's tables and text files, without hidden and lock files."""
    if not path.exists():
        raise SyncapError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.iterdir())
        if content_suffix(file) in (*TABLE_SUFFIXES, ".txt")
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
