"""The plain table: a video and its captions a row, with optional split, times and group."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from syncap.corpora.annotations import Annotations, Entry, split_named
from syncap.corpora.cells import TABLE_SUFFIXES
from syncap.corpora.commas import uncut_rows
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import Sheet, has_columns, is_note, read_sheet
from syncap.corpora.source import Source, splits_by_name
from syncap.corpora.times import seconds
from syncap.corpora.videos import posix_name, without_suffix
from syncap.errors import SyncapError, suggest
from syncap.storage.text import content_suffix

CAPTION = ("caption", "captions", "sentence", "sentences", "text", "description")
_NO_TIME = {"", "-", "na", "n/a", "nan", "null", "none"}
_NAMES = {
    "video": (
        *("video", "video file", "video path", "video name", "file", "file name", "path"),
        *("video id", "clip", "clip id"),
    ),
    "split": ("split", "subset", "set", "partition"),
    "start": ("start", "start time", "start s", "start sec", "start seconds", "begin", "from"),
    "end": ("end", "end time", "end s", "end sec", "end seconds", "stop", "to"),
    "group": ("group",),
}
_OTHER_UNIT = re.compile(
    r"(start|end)[\W_]*(time)?[\W_]*(ms|msec|milliseconds|frames?|min|minutes)\W*", re.IGNORECASE
)
_NESTED = re.compile(r"""[\[{]+['"].*[\]}]""", re.DOTALL)


@dataclass(frozen=True)
class _Mention:
    """What some rows say of one clip, as typed."""

    where: str
    cells: tuple[str, ...]
    """Video, split, start, end, group and clip id."""
    file_split: str | None
    captions: list[str]


def recognises(source: Source, settings: DatasetSettings) -> bool:
    """A .txt file is taken for a table only where it is named: folders hold all sorts of them."""
    is_table = content_suffix(source.path) in TABLE_SUFFIXES
    return is_table and has_columns(source.path, *_required(settings))


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    mentions = [
        mention
        for source, split in zip(sources, splits_by_name(sources), strict=True)
        for mention in _mentions(source, split, settings, into.notes)
    ]
    suffixes = defaultdict(set)
    for name in {posix_name(mention.cells[0]) for mention in mentions}:
        if (stem := without_suffix(name)) != name:
            suffixes[stem].add(name.casefold())
    twins = {stem for stem, names in suffixes.items() if len(names) > 1}
    groups: dict[str, str] = {}
    for mention in mentions:
        entry = _entry(mention, twins)
        known = into.add(entry, mention.where)
        if without_suffix(known.names[0]) != without_suffix(entry.names[0]):
            raise SyncapError(
                f"{mention.where}: the clip id '{entry.clip_id}' is also that of "
                f"{known.names[0]}. Give each clip its own id, or remove the clip id column."
            )
        known.names = max(known.names, entry.names, key=lambda names: len(names[0]))
        if mention.cells[4]:
            known.group = groups.setdefault(entry.clip_id, entry.group)
            if known.group != entry.group:
                raise SyncapError(
                    f"{mention.where}: the clip '{entry.clip_id}' is in the groups "
                    f"'{known.group}' and '{entry.group}'. Put it in one group."
                )
        for text in mention.captions:
            into.add_caption(known, text)


def _required(settings: DatasetSettings) -> list[Sequence[str]]:
    video = (settings.video_column,) if settings.video_column else _NAMES["video"]
    captions: list[Sequence[str]] = [(name,) for name in settings.caption_columns]
    return [video, *(captions or [CAPTION])]


def _mentions(
    source: Source, file_split: str | None, settings: DatasetSettings, notes: list[str]
) -> list[_Mention]:
    sheet = read_sheet(source.path, *_required(settings))
    keys = [_column(sheet, role, getattr(settings, f"{role}_column")) for role in _NAMES]
    clip_id = sheet.column("clip id")
    keys.append(None if clip_id == keys[0] else clip_id)
    _require_seconds(sheet, keys[2], keys[3])
    texts = sorted(
        {column for names in _required(settings)[1:] for column in sheet.columns(*names)}
    )
    unused = [name for at, name in enumerate(sheet.header) if name and at not in (*keys, *texts)]
    if unused:
        notes.append(f"Columns of {source.path.name} that are not used: {', '.join(unused)}.")
    found: dict[tuple[str, ...], _Mention] = {}
    checked = [column for column in keys[:4] if column is not None]
    for number, cells in uncut_rows(sheet, texts, checked):
        key = tuple(["" if column is None else cells[column] for column in keys])
        captions = [cells[column] for column in texts if cells[column]]
        if nested := next(filter(_NESTED.fullmatch, captions), None):
            raise sheet.fault(
                number, f"{nested:.60} is no sentence. Give each caption a row or a column."
            )
        if key not in found:
            if not captions and is_note(key[0]):
                continue
            if not posix_name(key[0]):
                raise sheet.fault(number, "a caption has no video. Name the video in every row.")
            found[key] = _Mention(f"{source.path}, row {number}", key, file_split, [])
        found[key].captions.extend(captions or [""])
    times = [t for key in found for t in key[2:4] if t.count(":") == 2 and t.strip("0:")]
    if times and all(time.endswith(":00") for time in times):
        notes.append(
            f"Every time with hours in {source.path.name} ends in :00, as {times[0]} does. If a "
            "spreadsheet made them of minutes:seconds, they are 60 times too late: write seconds."
        )
    return list(found.values())


def _require_seconds(sheet: Sheet, start: int | None, end: int | None) -> None:
    """Refuse times that would be misread, or passed over in favour of the whole video."""
    for at, name in enumerate(sheet.header):
        if _OTHER_UNIT.fullmatch(name) and (at in (start, end) or start is end is None):
            raise SyncapError(
                f"{sheet.path}: the column '{name}' is not in seconds. Give 'start' and 'end' in "
                "seconds, or remove the column if the videos are already cut."
            )
    if start is not None and end is None and sheet.columns("duration"):
        raise SyncapError(
            f"{sheet.path} has a start and a duration, but no end. Add a column 'end', or remove "
            "the duration if each clip runs to the end of its video."
        )


def _column(sheet: Sheet, role: str, chosen: str) -> int | None:
    column = sheet.column(chosen) if chosen else sheet.column(*_NAMES[role])
    if chosen and column is None:
        raise SyncapError(
            f"{sheet.path} has no column '{chosen}', which {role}_column names. "
            + suggest(chosen, filter(None, sheet.header))
        )
    return column


def _entry(mention: _Mention, twins: set[str]) -> Entry:
    """A clip's id is its video's name, without the extension unless two videos differ only so."""
    video, split, start_cell, end_cell, group, clip_id = mention.cells
    name = posix_name(video)
    stem = name if without_suffix(name) in twins else without_suffix(name)
    if {start_cell.casefold(), end_cell.casefold()} <= _NO_TIME:
        start_cell = end_cell = ""
    try:
        start, end = seconds(start_cell), seconds(end_cell)
    except ValueError as error:
        raise SyncapError(f"{mention.where}: {error}") from None
    if end is not None:
        start = start or 0.0
    times = "" if start is None else f"@{start:.12g}-{'' if end is None else f'{end:.12g}'}"
    named = split_named(split, mention.where) or mention.file_split
    return Entry(clip_id or stem + times, (name,), group.casefold() or stem, named, start, end)
