"""A text file named for each video, with a caption on each line."""

from collections.abc import Sequence

from syncap.corpora.annotations import Annotations
from syncap.corpora.records import Record, add_records
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source
from syncap.storage.text import content_suffix, read_lines


def recognises(source: Source, settings: DatasetSettings) -> bool:
    """Only its video tells such a file from a README."""
    return content_suffix(source.path) == ".txt" and source.has_video()


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    records = []
    for source in sources:
        captions = [line for line in read_lines(source.path) if line.strip()]
        records.append(Record(source, str(source.path), source.video, captions))
    add_records(records, into)
