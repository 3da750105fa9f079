"""Recognising the layout of each annotation file, and reading them all into one set of clips."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from syncap.corpora.annotations import Annotations
from syncap.corpora.layouts import files_of, split_folders
from syncap.corpora.readers import activitynet, coco, msrvtt, msvd, msvd_corpus, table, vatex
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import NoHeader
from syncap.corpora.source import Source, place_sources
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix

LAYOUTS = {
    "MSR-VTT": msrvtt,
    "ActivityNet Captions": activitynet,
    "VATEX": vatex,
    "COCO-style JSON": coco,
    "MSVD's sentence files": msvd,
    "MSVD's corpus table": msvd_corpus,
    "a plain table": table,
}
"""Each has `recognises` and `read`. A file goes to the first that recognises it."""

*_SPECIFIC, _TABLE = LAYOUTS
_Choice = tuple[str, list[Source]]
"""A layout and its files."""
_COPY = re.compile(r"(( -)? copy( \d+)?)?( ?\(\d+\))?$")
_REMEDY = (
    "Rename the columns, or set [dataset] video_column and caption_columns. "
    f"The other layouts that syncap reads are {', '.join(_SPECIFIC)}."
)


def read_annotations(settings: DatasetSettings) -> Annotations:
    """All the annotated clips. Those with no caption or no footage are marked as lost."""
    found = Annotations()
    chosen: dict[str, dict[Path, Source]] = defaultdict(dict)
    for path in settings.annotations:
        if path.is_dir():
            layouts = _in_folder(path, settings, found.notes)
        else:  # A file that nothing recognises is read as a table, which says what it lacks.
            sources = [Source(file) for file in files_of(path)]
            layouts = [(_layout(sources[0], settings, _SPECIFIC) or _TABLE, sources)]
        for layout, sources in layouts:
            chosen[layout] |= {source.path.resolve(): source for source in sources}
    place_sources([source for by_path in chosen.values() for source in by_path.values()])
    for layout, by_path in chosen.items():
        sources = list(by_path.values())
        found.notes.append(f"Read {_names(sources)} as {layout}.")
        try:
            LAYOUTS[layout].read(sources, settings, found)
        except NoHeader as error:
            raise SyncapError(f"{error} {_REMEDY}") from None
    if not found.entries:
        listed = ", ".join(map(str, settings.annotations)) or "[dataset] annotations"
        raise SyncapError(f"There are no clips in {listed}. Give a row for each caption.")
    for entry in found.entries.values():
        entry.check()
    return found


def _layout(source: Source, settings: DatasetSettings, among: Iterable[str]) -> str | None:
    return next((name for name in among if LAYOUTS[name].recognises(source, settings)), None)


def _in_folder(folder: Path, settings: DatasetSettings, notes: list[str]) -> list[_Choice]:
    """The folder's own annotations, or else those of each subfolder that is named for a split."""
    parts = [part for part in split_folders(folder) if any(map(_is_table, files_of(part)))]
    if own := _largest_layout(folder, settings, notes):
        notes += [f"The files in {part.name}/ are not read as annotations." for part in parts]
        return [own]
    if not parts:
        raise _no_annotations(folder)
    choices = []
    for part in parts:
        if not (choice := _largest_layout(part, settings, notes)):
            raise _no_annotations(part)
        choices.append(choice)
    return choices


def _is_table(path: Path) -> bool:
    return content_suffix(path) != ".txt"


def _no_annotations(folder: Path) -> SyncapError:
    files = [Source(file) for file in files_of(folder)]
    held = f"It has: {_names(files):.200}." if files else "Only split subfolders are searched."
    return SyncapError(f"{folder} holds no annotations in a known layout. {held} {_REMEDY}")


def _largest_layout(folder: Path, settings: DatasetSettings, notes: list[str]) -> _Choice | None:
    """The layout in `folder` that holds the most clips, and its files."""
    files = [Source(file) for file in files_of(folder)]
    layouts: dict[str, list[Source]] = defaultdict(list)
    unknown = []
    for source in files:
        if layout := _layout(source, settings, LAYOUTS):
            layouts[layout].append(source)
        elif _is_table(source.path):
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
    LAYOUTS[layout].read(sources, settings, trial)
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
    return ", ".join(source.prefix + source.path.name for source in sources)
