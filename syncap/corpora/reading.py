"""Recognising the layout of each annotation file, and reading them all into one set of clips."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from syncap.corpora.annotation_files import (
    files_of,
    per_video_files,
    split_folders,
    video_and_language,
)
from syncap.corpora.annotations import Annotations
from syncap.corpora.readers import (
    activitynet,
    caption_tsv,
    coco,
    msrvtt,
    msvd,
    msvd_corpus,
    segment_tables,
    sidecars,
    subtitles,
    table,
    vatex,
    youcook2,
)
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import NoHeader
from syncap.corpora.source import Source, place_sources
from syncap.corpora.videos import list_videos, video_key, without_suffix
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix

LAYOUTS = {
    "MSR-VTT": msrvtt,
    "ActivityNet Captions": activitynet,
    "VATEX": vatex,
    "YouCook2": youcook2,
    "SwinBERT's caption files": caption_tsv,
    "COCO-style JSON": coco,
    "MSVD's sentence files": msvd,
    "MSVD's corpus table": msvd_corpus,
    "a plain table": table,
}
"""Each has `recognises` and `read`. A file goes to the first that recognises it."""

PER_VIDEO_LAYOUTS = {
    "a text file for each video": sidecars,
    "subtitles": subtitles,
    "a table for each video": segment_tables,
}
"""In a folder, these serve only where no other does: subtitles often hold mere speech."""

_READERS = LAYOUTS | PER_VIDEO_LAYOUTS
*_SPECIFIC, _TABLE = LAYOUTS
_Choice = tuple[str, list[Source]]
"""A layout and its files."""
_COPY = re.compile(r"(( -)? copy( \d+)?)?( ?\(\d+\))?$")
_MOST_NAMES = 6
_REMEDY = (
    "Rename the columns, or set [dataset] video_column and caption_columns. "
    f"The other layouts that syncap reads are {', '.join([*_SPECIFIC, *PER_VIDEO_LAYOUTS])}."
)


def read_annotations(settings: DatasetSettings) -> Annotations:
    """All the annotated clips. Those with no caption or no footage are marked as lost."""
    found = Annotations()
    chosen: dict[str, dict[Path, Source]] = defaultdict(dict)
    files = [file for path in settings.annotations if not path.is_dir() for file in files_of(path)]
    per_video = dict(zip(files, _per_video_sources(files, settings), strict=True))
    for path in settings.annotations:
        if path.is_dir():
            layouts = _in_folder(path, settings, found.notes)
        elif layout := _layout(source := Source(path), settings, _SPECIFIC):
            layouts = [(layout, [source])]
        elif layout := _layout(per_video[path], settings, PER_VIDEO_LAYOUTS):
            layouts = [(layout, [per_video[path]])]
        else:  # Reading it as a table says what it lacks.
            layouts = [(_TABLE, [source])]
        for layout, sources in layouts:
            chosen[layout] |= {source.path.resolve(): source for source in sources}
    place_sources([source for by_path in chosen.values() for source in by_path.values()])
    for layout, by_path in chosen.items():
        sources = list(by_path.values())
        found.notes.append(f"Read {_names(sources)} as {layout}.")
        try:
            _READERS[layout].read(sources, settings, found)
        except NoHeader as error:
            raise SyncapError(f"{error} {_REMEDY}") from None
    if not found.entries:
        listed = ", ".join(map(str, settings.annotations)) or "[dataset] annotations"
        raise SyncapError(f"There are no clips in {listed}. Give a row for each caption.")
    for entry in found.entries.values():
        entry.check()
    return found


def _layout(source: Source, settings: DatasetSettings, among: Iterable[str]) -> str | None:
    return next((name for name in among if _READERS[name].recognises(source, settings)), None)


def _in_folder(folder: Path, settings: DatasetSettings, notes: list[str]) -> list[_Choice]:
    """The folder's own annotations, or those of its split subfolders, or a file for each video."""

    def largest(place: Path) -> _Choice | None:
        return _largest_layout([Source(file) for file in files_of(place)], LAYOUTS, settings, notes)

    parts = [part for part in split_folders(folder) if any(map(_is_table, files_of(part)))]
    if own := largest(folder):
        notes += [f"The files in {part.name}/ are not read as annotations." for part in parts]
        return [own]
    choices = {part: largest(part) for part in parts}
    if not any(choices.values()):
        sources = _per_video_sources(per_video_files(folder), settings)
        choices = {folder: _largest_layout(sources, PER_VIDEO_LAYOUTS, settings, notes)}
    for place, choice in choices.items():
        if not choice:
            raise _no_annotations(place)
    return list(filter(None, choices.values()))


def _per_video_sources(files: Sequence[Path], settings: DatasetSettings) -> list[Source]:
    """The files, each with the video that it would be named for."""

    @cache
    def known() -> set[str]:
        folders = {file.parent for file in files}
        beside = [file.name for folder in folders for file in folder.iterdir()]
        listed = [video.name for video in list_videos(settings.videos).values()]
        return set(
            map(video_key, [name for name in beside if without_suffix(name) != name] + listed)
        )

    def exists(video: str) -> bool:
        return video_key(video) in known()

    sources = []
    for file in files:
        video, language = video_and_language(file)
        if language and exists(whole := f"{video}.{language}"):
            video, language = whole, ""
        has_video = partial(exists, video)
        sources.append(Source(file, video=video, language=language, has_video=has_video))
    return sources


def _is_table(path: Path) -> bool:
    return content_suffix(path) != ".txt"


def _no_annotations(folder: Path) -> SyncapError:
    files = [Source(file) for file in files_of(folder)]
    held = f"It has: {_names(files):.200}." if files else "Only split subfolders are searched."
    if files and not any(_is_table(source.path) for source in files):
        held += " A .txt file of captions needs a video of its name, beside it or under videos."
    return SyncapError(f"{folder} holds no annotations in a known layout. {held} {_REMEDY}")


def _largest_layout(
    files: list[Source], among: Iterable[str], settings: DatasetSettings, notes: list[str]
) -> _Choice | None:
    """The layout of `files` that holds the most clips, and its files."""
    layouts: dict[str, list[Source]] = defaultdict(list)
    unknown = []
    for source in files:
        if layout := _layout(source, settings, among):
            layouts[layout].append(source)
        elif source.video or _is_table(source.path):
            unknown.append(source)
    if not layouts:
        return None
    # Titles and summaries are keyed by video too, so such a file serves only where none else does.
    keyed = [source for source in layouts.get(_TABLE, ()) if isinstance(source.json, dict)]
    if 0 < len(keyed) < sum(map(len, layouts.values())):
        unknown += keyed
        layouts[_TABLE] = [source for source in layouts[_TABLE] if source not in keyed]
        layouts = {name: sources for name, sources in layouts.items() if sources}
    best = next(iter(layouts))
    if len(layouts) > 1:
        sizes = {name: _clip_count(name, sources, settings) for name, sources in layouts.items()}
        best = max(sizes, key=sizes.__getitem__)
        notes += [
            f"Passed over {_names(sources)} ({name}, {sizes[name]:,} clips) for {best} "
            f"({sizes[best]:,} clips)."
            for name, sources in layouts.items()
            if name != best
        ]
    if best in PER_VIDEO_LAYOUTS:
        if unknown:
            notes.append(f"Not used, being no video's captions: {_names(unknown)}.")
        return best, layouts[best]
    _refuse_copies(layouts[best])
    splits = {source.named_split for source in layouts[best]}
    for source in unknown:
        if best == _TABLE and "train" in splits and source.named_split not in {None, *splits}:
            layouts[best].append(source)  # A split with a faulty header: reading it says which.
        else:
            why = "is keyed by video" if source in keyed else "is in no known layout"
            notes.append(f"{source.path.name} {why}, and is not used.")
    return best, layouts[best]


def _clip_count(layout: str, sources: list[Source], settings: DatasetSettings) -> int:
    trial = Annotations()
    if layout in PER_VIDEO_LAYOUTS:  # Namesakes in two folders are two videos.
        place_sources(sources)
    _READERS[layout].read(sources, settings, trial)
    return len(trial.entries)


def _refuse_copies(sources: list[Source]) -> None:
    """`captions.csv` beside `captions.xlsx` or `captions (1).csv` would count captions twice."""
    stems = {each.path: Path(each.path.name.lower().removesuffix(".gz")).stem for each in sources}
    by_stem = {stem: path for path, stem in reversed(stems.items())}
    for path, stem in stems.items():
        if (other := by_stem.get(_COPY.sub("", stem), by_stem[stem])) != path:
            raise SyncapError(
                f"{other} and {path.name} look like two copies of one file. "
                "Name the one to read in place of their folder."
            )


def _names(sources: list[Source]) -> str:
    names = ", ".join(source.prefix + source.path.name for source in sources[:_MOST_NAMES])
    more = len(sources) - _MOST_NAMES
    return f"{names} and {more:,} more" if more > 0 else names
