"""A table named for each video, as HowTo100M's: a start, an end and a caption a row."""

from collections.abc import Sequence

from syncap.corpora.annotations import Annotations
from syncap.corpora.readers.table import column_names, read_records
from syncap.corpora.records import Record, add_records, resolve_times
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import NoHeader, Sheet, read_sheet
from syncap.corpora.source import Source
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix


def recognises(source: Source, settings: DatasetSettings) -> bool:
    """Without its video, only a table of just those columns is one: another may name videos."""
    if content_suffix(source.path) not in (".csv", ".tsv") or settings.video_column:
        return False
    try:
        sheet = _sheet(source, settings)
    except NoHeader:
        return False
    names_videos = sheet.columns(*column_names("video", settings))
    return not names_videos and (sum(map(bool, sheet.header)) == 3 or source.has_video())


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    records: list[Record] = []
    for source in sources:
        sheet = _sheet(source, settings)
        own = read_records(source, sheet, settings, into.notes if source is sources[0] else [])
        _refuse_milliseconds(own)
        records += own
    into.notes += resolve_times(sheet, records, settings.already_cut)
    add_records(records, into)


def _sheet(source: Source, settings: DatasetSettings) -> Sheet:
    roles = ("start", "end", "caption")
    return read_sheet(source.path, *(column_names(role, settings) for role in roles))


def _refuse_milliseconds(records: Sequence[Record]) -> None:
    """Whisper's TSV files have the same header, over milliseconds."""
    if records and all((record.start + record.end).isdecimal() for record in records):
        lengths = [end - (start or 0) for start, end in map(Record.times, records) if end]
        if sum(lengths) >= 600 * len(records):
            raise SyncapError(
                f"{records[0].where}: the times look like milliseconds. Write seconds, with a "
                "decimal point if they are right, or give the SRT or WebVTT files."
            )
