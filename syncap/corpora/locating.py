"""Giving each annotated clip its video file, and the split of the folder that holds it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from syncap.corpora.annotations import Entry
from syncap.corpora.split_names import placement, split_of_folder
from syncap.corpora.videos import VideoIndex, list_videos, same_video, without_suffix
from syncap.errors import SyncapError


def locate(entries: Sequence[Entry], folders: Sequence[Path]) -> list[Entry]:
    """Find each clip's file. Clips that spell one file's name in two ways become one."""
    if not folders:
        raise SyncapError("[dataset] names no videos. Set videos, or else features.")
    _find_files(entries, list_videos(folders))
    firsts: dict[tuple[str, float | None, float | None], Entry] = {}
    distinct = []
    for entry in entries:
        if not entry.video:
            entry.lose("video not found", entry.names[0])
        elif not entry.fault:
            first = firsts.setdefault((entry.video, entry.start, entry.end), entry)
            if first.names != entry.names or (
                first.home != entry.home and first.split != entry.split
            ):
                if not same_video(first.names[0], entry.names[0]):
                    raise SyncapError(
                        f"'{first.names[0]}' and '{entry.names[0]}' both fit only the file "
                        f"{entry.video}. Set videos to the folder that those paths start from."
                    )
                first.absorb(entry, entry.video)
                continue
        distinct.append(entry)
    return distinct


def take_folder_splits(entries: Sequence[Entry]) -> list[str]:
    """Give clips with no split that of their video's folder, as in `test/a.mp4`. Returns notes.

    A lone `train` may be a kind of vehicle, so one of the folders must say validation or test.
    """
    if all(entry.split for entry in entries):
        return []
    places = [entry.folder or Path(entry.names[0]).parent for entry in entries]
    located = [entry.folder for entry in entries if entry.folder]
    folders = list(dict.fromkeys(located or places))
    files = [folder / "video" for folder in folders]
    splits = {
        folder: next(filter(None, map(split_of_folder, reversed(parts[:-1]))), None)
        for folder, parts in zip(folders, placement(files), strict=True)
    }
    if {"val", "test"}.isdisjoint(splits.values()):
        return []
    taken = 0
    for entry, place in zip(entries, places, strict=True):
        if not entry.split and (split := splits.get(place)):
            entry.split, taken = split, taken + 1
    return [f"Clips that take their split from their video's folder: {taken:,}."] if taken else []


def _find_files(entries: Sequence[Entry], files: dict[str, Path]) -> None:
    """A name starts at its table's folder if it can, and else fits a file anywhere."""
    index = VideoIndex(files)
    homes = {entry.home for entry in entries if entry.home}
    beside = _files_within(homes, files)
    for entry in entries:
        fits = beside.get((entry.home, entry.names[0]), [])
        entry.video = fits[0] if len(fits) == 1 else ""
    # Where tables lie with their own videos, a missing one is not replaced by another table's.
    stocked = {entry.home for entry in entries if entry.video}
    owners = defaultdict(set)
    for (home, _), names in beside.items():
        for name in names if home in stocked else ():
            owners[name].add(home)
    for entry in entries:
        if not entry.video and (file := index.find(*entry.names)):
            is_anothers = entry.home in stocked and entry.home not in owners.get(file, [entry.home])
            entry.video = "" if is_anothers else file
        if entry.video:
            entry.folder = files[entry.video].parent


def _files_within(
    homes: set[Path], files: dict[str, Path]
) -> dict[tuple[Path | None, str], list[str]]:
    """The listed videos by each home that holds them and their path from it, extension or not."""

    @cache
    def prefixes(folder: Path) -> list[tuple[Path, str]]:
        real = folder.resolve()
        return [
            (home, "".join(f"{part}/" for part in real.relative_to(home).parts))
            for home in (real, *real.parents)
            if home in homes
        ]

    found: dict[tuple[Path | None, str], list[str]] = defaultdict(list)
    for name, file in files.items() if homes else ():
        for home, prefix in prefixes(file.parent):
            for form in {file.name, without_suffix(file.name)}:
                found[home, prefix + form].append(name)
    return found
