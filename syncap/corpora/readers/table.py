"""The plain table: a video and its captions a row, with optional split, times and group."""

import re
from collections.abc import Sequence

from syncap.corpora.annotation_files import TABLE_SUFFIXES
from syncap.corpora.annotations import Annotations
from syncap.corpora.records import Record, add_records, resolve_times
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import Sheet, has_columns, is_note, read_sheet
from syncap.corpora.source import Source
from syncap.corpora.videos import posix_name
from syncap.errors import SyncapError, suggest
from syncap.storage.text import content_suffix

CAPTION = ("caption", "captions", "sentence", "sentences", "text", "description")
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
_CUT = (
    "a comma ends the caption '{:.60}', and '{:.60}' falls into the next column. If they are one "
    'caption, put it in "quotes". If not, delete the space after that comma.'
)


def recognises(source: Source, settings: DatasetSettings) -> bool:
    """A .txt file is taken for a table only where it is named: folders hold all sorts of them."""
    is_table = content_suffix(source.path) in TABLE_SUFFIXES
    return is_table and has_columns(source.path, *_required(settings))


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    records: list[Record] = []
    absent = list(settings.caption_columns)
    for source in sources:
        sheet = read_sheet(source.path, *_required(settings))
        absent = [name for name in absent if not sheet.columns(name)]
        own = read_records(source, sheet, settings, into.notes)
        into.notes += resolve_times(sheet, own, settings.already_cut)
        records += own
    if absent:
        raise SyncapError(
            f"No table has the column '{absent[0]}', which caption_columns names. "
            + suggest(absent[0], filter(None, sheet.header))
        )
    add_records(records, into)


def column_names(role: str, settings: DatasetSettings) -> Sequence[str]:
    """What the column of the videos, the captions, the starts and so on may be called."""
    if role == "caption":
        return settings.caption_columns or CAPTION
    return (chosen,) if (chosen := getattr(settings, f"{role}_column")) else _NAMES[role]


def _required(settings: DatasetSettings) -> list[Sequence[str]]:
    return [column_names("video", settings), column_names("caption", settings)]


def read_records(
    source: Source, sheet: Sheet, settings: DatasetSettings, notes: list[str]
) -> list[Record]:
    """What the sheet says of each clip. With no column of videos, it is of `source.video`."""
    keys = [_column(sheet, role, getattr(settings, f"{role}_column")) for role in _NAMES]
    clip_id = sheet.column("clip id")
    keys.append(None if clip_id == keys[0] else clip_id)
    _require_seconds(sheet, keys[2], keys[3])
    wanted = [[name] for name in settings.caption_columns] or [list(CAPTION)]
    texts = sorted({column for names in wanted for column in sheet.columns(*names)})
    urls = sheet.columns("url")
    unused = [name for at, name in enumerate(sheet.header) if name and at not in (*keys, *texts)]
    if unused:
        notes.append(f"Columns of {source.path.name} that are not used: {', '.join(unused)}.")
    # Half a caption would be refused as a split or a time anyway.
    exposed = [at for at in texts if at + 1 not in (*keys[1:4], len(sheet.header))]
    found: dict[tuple[str, ...], Record] = {}
    for number, cells in sheet.rows:
        for at in exposed:
            if sheet.text and all(pair := cells[at : at + 2]) and sheet.text.cuts(number, *pair):
                raise sheet.fault(number, _CUT.format(*pair))
        key = tuple(["" if column is None else cells[column] for column in keys])
        captions = [cells[column] for column in texts if cells[column]]
        if nested := next(filter(_NESTED.fullmatch, captions), None):
            raise sheet.fault(
                number, f"{nested:.60} is no sentence. Give each caption a row or a column."
            )
        if key not in found:
            # With no column of videos, it is the times that make a row a clip.
            is_clip = re.search(r"\d", key[2] + key[3]) if source.video else not is_note(key[0])
            if not captions and not is_clip:
                continue
            if _NESTED.fullmatch(key[0]):
                raise sheet.fault(number, f"{key[0]:.60} is no video's name. Give each a row.")
            if not (video := source.video or posix_name(key[0])):
                raise sheet.fault(number, "a caption has no video. Name the video in every row.")
            where, url = f"{source.path}, row {number}", cells[urls[0]] if urls else ""
            split, start, end, group, own_id = key[1:]
            found[key] = Record(source, where, video, [], split, start, end, group, own_id, url)
        found[key].captions.extend(captions or [""])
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
