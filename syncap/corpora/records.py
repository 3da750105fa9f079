"""What a table's rows say of clips, and how that becomes the clips' ids, times and splits."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.sheets import NO_VALUE, Sheet
from syncap.corpora.source import Source
from syncap.corpora.split_names import split_named
from syncap.corpora.times import seconds
from syncap.corpora.videos import list_videos, source_video, without_suffix
from syncap.errors import SyncapError

Span = tuple[str, float | None, float | None]
"""A video's name without its extension, and a start and an end."""

_NAMED_TIMES = re.compile(r".*[_-](\d+(?:\.\d+)?)[_-](\d+(?:\.\d+)?)")
_MSRVTT_NAME = re.compile(r"(.*/)?video\d{1,4}")


@dataclass(slots=True)
class Record:
    """What some rows say of one clip, as typed."""

    source: Source
    where: str
    video: str
    captions: list[str]
    split: str = ""
    start: str = ""
    end: str = ""
    group: str = ""
    clip_id: str = ""
    url: str = ""
    prefix: str = ""
    """What sets the clip's id apart from that of a namesake in another folder."""
    origin: str = ""
    """The video that an already cut file was taken from."""

    def times(self) -> tuple[float | None, float | None]:
        if {self.start.casefold(), self.end.casefold()} <= NO_VALUE:
            return None, None
        try:
            start, end = seconds(self.start), seconds(self.end)
        except ValueError as error:
            raise SyncapError(f"{self.where}: {error}") from None
        return (start if end is None else start or 0.0), end


def add_records(records: Sequence[Record], into: Annotations) -> None:
    """Add the clips and captions of all the tables."""
    _prefix_shared_names(records)
    suffixes = defaultdict(set)
    for name in {record.video for record in records}:
        if (stem := without_suffix(name)) != name:
            suffixes[stem].add(name.casefold())
    ambiguous = {stem for stem, names in suffixes.items() if len(names) > 1}
    groups: dict[str, str] = {}
    for record in records:
        entry = _entry(record, ambiguous)
        known = into.add(entry, record.where)
        if without_suffix(known.names[0]) != without_suffix(entry.names[0]):
            raise SyncapError(
                f"{record.where}: the clip id '{entry.clip_id}' is also that of "
                f"{known.names[0]}. Give each clip its own id, or remove the clip id column."
            )
        known.names = max(known.names, entry.names, key=lambda names: len(names[0]))
        if record.group:
            known.group = groups.setdefault(entry.clip_id, entry.group)
            if known.group != entry.group:
                raise SyncapError(
                    f"{record.where}: the clip '{entry.clip_id}' is in the groups "
                    f"'{known.group}' and '{entry.group}'. Put it in one group."
                )
        for text in record.captions:
            into.add_caption(known, text)


def resolve_times(sheet: Sheet, records: Sequence[Record], already_cut: str) -> list[str]:
    """Drop times that refer to the sources of the files, and refuse unclear ones. Returns notes."""
    timed = [record for record in records if record.start or record.end]
    notes, sign = [], "already_cut is yes" if already_cut == "yes" else None
    if timed and already_cut == "auto":
        spans = {(without_suffix(record.video), *record.times()) for record in timed}
        if not (sign := _sign_of_cut_files(sheet, spans)) and _may_be_cut(sheet, spans):
            notes.append(
                f"The times in {sheet.path.name} are applied to the video files. If those are "
                "already cut from their sources, set [dataset] already_cut = yes."
            )
    if not (timed and sign):
        _refuse_spreadsheet_hours(timed)
        return notes
    firsts: dict[str, tuple[str, str]] = {}
    for record in timed:
        typed = record.start, record.end
        if already_cut == "yes" and firsts.setdefault(record.video, typed) != typed:
            raise SyncapError(
                f"{record.where}: '{record.video}' has two different times, so it is not cut to "
                "them. Name each cut file, or remove already_cut."
            )
        record.start = record.end = ""
        record.origin = source_video(record.url)
    return [
        f"The times in {sheet.path.name} are ignored, as the videos are already cut: {sign}. "
        "To apply them, set [dataset] already_cut = no."
    ]


def _sign_of_cut_files(sheet: Sheet, spans: Collection[Span]) -> str | None:
    """What shows that each file is already cut to its times, if anything does."""
    if not _one_each(spans):
        return None
    if all(map(_named_for_its_times, spans)):
        return "each video is named for its times"
    has_columns = sheet.columns("start time") and sheet.columns("url", "category")
    if has_columns and all(_MSRVTT_NAME.fullmatch(name) for name, _, _ in spans):
        return "its names and columns are MSR-VTT's"
    return None


def _may_be_cut(sheet: Sheet, spans: Collection[Span]) -> bool:
    """Whether each video is one stretch of a source on the web, and so may have been cut to it."""
    names = ("url", "video url", "source url", "link", "youtube id", "ytid")
    return bool(sheet.columns(*names)) and _one_each(spans) and any(span[1] for span in spans)


def _one_each(spans: Collection[Span]) -> bool:
    return len({name for name, _, _ in spans}) == len(spans)


def _named_for_its_times(span: Span) -> bool:
    """As `ID_000122_000132` is for 122.4 to 132 s."""
    name, start, end = span
    if not (named := _NAMED_TIMES.fullmatch(name)) or start is None or end is None:
        return False
    return abs(float(named[1]) - start) < 1 and abs(float(named[2]) - end) < 1


def _prefix_shared_names(records: Sequence[Record]) -> None:
    """Where tables in two folders each have their own `0.mp4`, all ids begin with the folder."""
    homes = defaultdict(set)
    for record in (record for record in records if not record.source.video):
        homes[without_suffix(record.video)].add(record.source.home)
    shared = {name: own for name, own in homes.items() if len(own) > 1}
    held = {
        home: set(map(without_suffix, list_videos([home])))
        for home in set().union(*shared.values())
    }
    if any(sum(name in held[home] for home in own) > 1 for name, own in shared.items()):
        for record in records:
            record.prefix = record.source.prefix


def _refuse_spreadsheet_hours(records: Sequence[Record]) -> None:
    """A spreadsheet saves a typed `1:23` as `01:23:00`. One time with seconds clears the file."""
    clocks = [
        (record.where, time)
        for record in records
        for time in (record.start, record.end)
        if time.count(":") == 2 and time.strip("0:")
    ]
    if clocks and all(time.endswith(":00") for _, time in clocks):
        where, time = clocks[0]
        raise SyncapError(
            f"{where}: the time '{time}' is ambiguous. Every time with hours ends in :00, as when "
            f"a spreadsheet has taken minutes and seconds for hours and minutes. Write "
            f"{time.removesuffix(':00')} or seconds, or {time}.0 if it is right."
        )


def _entry(record: Record, ambiguous: set[str]) -> Entry:
    """A clip's id is its video's name, without the extension unless two videos differ only so."""
    name = record.video
    prefix = record.source.prefix if record.source.video else record.prefix
    stem = prefix + (name if without_suffix(name) in ambiguous else without_suffix(name))
    start, end = record.times()
    times = "" if start is None else f"@{start:.12g}-{'' if end is None else f'{end:.12g}'}"
    split = split_named(record.split, record.where) or record.source.split
    group = record.group.casefold() or record.origin or stem
    clip_id = record.clip_id or stem + times
    return Entry(clip_id, (name,), group, split, start, end, home=record.source.home)
