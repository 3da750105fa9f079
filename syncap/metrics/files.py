"""Users' own outputs and references, matched by id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

from syncap.corpora.annotation_files import files_of
from syncap.corpora.annotations import Entry, tidy
from syncap.corpora.readers.table import CAPTION
from syncap.corpora.reading import read_annotations
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import is_note, read_sheet
from syncap.corpora.source import Source, holds
from syncap.corpora.videos import VideoIndex, list_videos, posix_name, without_suffix
from syncap.errors import SyncapError
from syncap.storage.tables import read_table, table_stamp
from syncap.video.clip import Clip

MOST_CHARACTERS = 2000
"""The longest caption: the time that METEOR takes grows faster than the length."""

_TOO_LONG = f"is longer than the limit of {MOST_CHARACTERS:,} characters. Shorten or remove it."
_ID = ("clip_id", "image_id", "video_id", "video", "clip", "file name", "file", "id")
_OUTPUT = (*CAPTION[:2], "output", "prediction", "hypothesis", *CAPTION[2:])


@dataclass(frozen=True)
class References:
    entries: dict[str, Entry]
    """The clips that have a caption, by id."""
    coco_ids: dict[str, str]
    """COCO's `id` → the clip's id, for clips that are named by their `file_name`."""

    def clip_of(self, typed: str, coco_first: bool) -> str | None:
        names = [typed, _clip_id(typed)]
        names.insert(0 if coco_first else 2, self.coco_ids.get(typed, typed))
        return next((name for name in names if name in self.entries), None)

    def expected(self, clip_ids: Collection[str]) -> list[str]:
        """All the clips of the splits that `clip_ids` come from."""
        splits = {self.entries[key].split for key in clip_ids}
        return [key for key, entry in self.entries.items() if entry.split in splits]

    def footage(self, clip_ids: Collection[str], videos: Sequence[Path]) -> list[Clip]:
        """Those of `clip_ids` that have a file among `videos`, each under its id."""
        files = list_videos(videos)
        index, entries = VideoIndex(files), [self.entries[key] for key in sorted(clip_ids)]
        clips = [
            Clip(entry.clip_id, files[name], entry.start, entry.end)
            for entry in entries
            if (name := index.find(*entry.names))
        ]
        if not clips:
            raise SyncapError(
                f"--videos holds no video of the scored clips, such as {some(clip_ids)}. "
                "Name the folder that holds them."
            )
        return clips


@dataclass(frozen=True)
class Results:
    """A file of outputs, by column."""

    path: Path
    clip_ids: list[str]
    captions: list[str]
    exemplars: list[str] | None
    shuffled: list[str] | None
    seen_clips: int = 0
    """How many clips a run's system left out because it was trained on them."""

    def only(self, clip_ids: Collection[str]) -> Results:
        """The rows of some clips."""
        kept = [key in clip_ids for key in self.clip_ids]
        columns: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, list)}
        columns = {name: list(compress(column, kept)) for name, column in columns.items()}
        return replace(self, **columns)


def read_references(paths: Sequence[Path]) -> References:
    """Annotations in any layout that a run reads."""
    found = read_annotations(DatasetSettings(annotations=tuple(paths)))
    entries = {key: entry for key, entry in found.entries.items() if entry.captions}
    for key, entry in entries.items():
        if max(map(len, entry.captions)) > MOST_CHARACTERS:
            raise SyncapError(f"A reference of the clip '{key}' {_TOO_LONG}")
    sources = [Source(file) for path in paths for file in files_of(path)]
    coco_ids = {
        source.text(image, "id").strip(): _clip_id(name.strip())
        for source in sources
        if holds(source.json, "annotations", "images")
        for image in source.items(source.json, "images")
        if (name := source.text(image, "file_name", optional=True))
    }
    return References(entries, coco_ids)


def read_results(path: Path, references: References, several: bool = False) -> Results:
    """A COCO results file or a table. A clip may recur only with exemplars, or with `several`."""
    sheet = read_sheet(path, _ID, _OUTPUT)
    id_column = sheet.column(*_ID)
    coco_first = id_column == sheet.column("image_id")
    columns = [
        sheet.column(*_OUTPUT),
        sheet.column("exemplar", "exemplars"),
        sheet.column("shuffled"),
    ]
    clip_ids, texts, unknown = [], [], {}
    first_rows: dict[str, int] = {}
    for number, cells in sheet.rows:
        typed = cells[id_column or 0]
        row = ["" if column is None else tidy(cells[column]) for column in columns]
        if not any(row) and is_note(typed) and typed not in references.entries:
            continue
        if not typed:
            raise sheet.fault(number, "a caption has no id. Name the clip in every row.")
        if max(map(len, row)) > MOST_CHARACTERS:
            raise sheet.fault(number, f"a sentence {_TOO_LONG}")
        if (clip_id := references.clip_of(typed, coco_first)) is None:
            unknown[typed] = number
            continue
        first = first_rows.setdefault(clip_id, number)
        if first != number and columns[1] is None and not several:
            raise sheet.fault(
                number,
                f"the id '{typed}' is a duplicate of row {first}. Keep one caption for each clip, "
                "or give --several to score them all, or add a column 'exemplar'.",
            )
        clip_ids.append(clip_id)
        texts.append(row)
    if unknown:
        raise SyncapError(
            f"{path} has ids with no reference: {some(unknown)}. The references' ids are "
            f"{some(references.coco_ids or references.entries)}. Remove those outputs, or name "
            "the references that they belong to."
        )
    if not clip_ids:
        raise SyncapError(f"{path} holds no outputs. Give a row for each caption.")
    captions, exemplars, shuffled = (list(column) for column in zip(*texts, strict=True))
    stamp = table_stamp(read_table(path, []), path) if path.suffix.lower() == ".parquet" else {}
    optional = [column if any(column) else None for column in (exemplars, shuffled)]
    return Results(path, clip_ids, captions, optional[0], optional[1], stamp.get("seen_clips", 0))


def some(ids: Collection[str]) -> str:
    """The first few ids, and how many more there are."""
    shown = ", ".join(f"'{key:.60}'" for key in list(ids)[:3])
    return shown + (f" and {len(ids) - 3:,} more" if len(ids) > 3 else "")


def _clip_id(name: str) -> str:
    return without_suffix(posix_name(name))
