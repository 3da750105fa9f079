"""What a table's rows say of clips, and how that becomes the clips' ids, times and splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from syncap.corpora.annotations import Annotations, Entry, split_named
from syncap.corpora.cuts import may_be_cut, sign_of_cut_files, source_video
from syncap.corpora.sheets import NO_VALUE, Sheet
from syncap.corpora.source import Source
from syncap.corpora.times import seconds
from syncap.corpora.videos import list_videos, without_suffix
from syncap.errors import SyncapError


@dataclass(slots=True)
class Mention:
    """What some rows say of one clip, as typed."""

    source: Source
    where: str
    video: str
    split: str
    start: str
    end: str
    group: str
    clip_id: str
    url: str
    captions: list[str]
    home: Path
    """The folder at which the video's name starts."""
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


def add_mentions(mentions: Sequence[Mention], into: Annotations) -> None:
    """Add the clips and captions of all the tables."""
    _part_namesakes(mentions)
    suffixes = defaultdict(set)
    for name in {mention.video for mention in mentions}:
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
        if mention.group:
            known.group = groups.setdefault(entry.clip_id, entry.group)
            if known.group != entry.group:
                raise SyncapError(
                    f"{mention.where}: the clip '{entry.clip_id}' is in the groups "
                    f"'{known.group}' and '{entry.group}'. Put it in one group."
                )
        for text in mention.captions:
            into.add_caption(known, text)


def settle_times(sheet: Sheet, mentions: Sequence[Mention], already_cut: str) -> list[str]:
    """Drop times that refer to the sources of the files, and refuse unclear ones. Returns notes."""
    timed = [mention for mention in mentions if mention.start or mention.end]
    notes, sign = [], "already_cut is yes" if already_cut == "yes" else None
    if timed and already_cut == "auto":
        spans = {(without_suffix(mention.video), *mention.times()) for mention in timed}
        if not (sign := sign_of_cut_files(sheet, spans)) and may_be_cut(sheet, spans):
            notes.append(
                f"The times in {sheet.path.name} are applied to the video files. If those are "
                "already cut from their sources, set [dataset] already_cut = yes."
            )
    if not (timed and sign):
        _refuse_spreadsheet_hours(timed)
        return notes
    firsts: dict[str, tuple[str, str]] = {}
    for mention in timed:
        typed = mention.start, mention.end
        if already_cut == "yes" and firsts.setdefault(mention.video, typed) != typed:
            raise SyncapError(
                f"{mention.where}: '{mention.video}' has two different times, so it is not cut to "
                "them. Name each cut file, or remove already_cut."
            )
        mention.start = mention.end = ""
        mention.origin = source_video(mention.url)
    return [
        f"The times in {sheet.path.name} are ignored, as the videos are already cut: {sign}. "
        "To apply them, set [dataset] already_cut = no."
    ]


def _part_namesakes(mentions: Sequence[Mention]) -> None:
    """Where tables in two folders each have their own `0.mp4`, all ids begin with the folder."""
    homes = defaultdict(set)
    for mention in mentions:
        homes[without_suffix(mention.video)].add(mention.home)
    shared = {name: own for name, own in homes.items() if len(own) > 1}
    held = {
        home: set(map(without_suffix, list_videos([home])))
        for home in set().union(*shared.values())
    }
    if any(sum(name in held[home] for home in own) > 1 for name, own in shared.items()):
        for mention in mentions:
            mention.prefix = mention.source.prefix


def _refuse_spreadsheet_hours(mentions: Sequence[Mention]) -> None:
    """A spreadsheet saves a typed `1:23` as `01:23:00`. One time with seconds clears the file."""
    clocks = [
        (mention.where, time)
        for mention in mentions
        for time in (mention.start, mention.end)
        if time.count(":") == 2 and time.strip("0:")
    ]
    if clocks and all(time.endswith(":00") for _, time in clocks):
        where, time = clocks[0]
        raise SyncapError(
            f"{where}: the time '{time}' is ambiguous. Every time with hours ends in :00, as when "
            f"a spreadsheet has taken minutes and seconds for hours and minutes. Write "
            f"{time.removesuffix(':00')} or seconds, or {time}.0 if it is right."
        )


def _entry(mention: Mention, twins: set[str]) -> Entry:
    """A clip's id is its video's name, without the extension unless two videos differ only so."""
    name = mention.video
    stem = mention.prefix + (name if without_suffix(name) in twins else without_suffix(name))
    start, end = mention.times()
    times = "" if start is None else f"@{start:.12g}-{'' if end is None else f'{end:.12g}'}"
    split = split_named(mention.split, mention.where) or mention.source.split
    group = mention.group.casefold() or mention.origin or stem
    clip_id = mention.clip_id or stem + times
    return Entry(clip_id, (name,), group, split, start, end, home=mention.home)
