"""SwinBERT's `train.caption.tsv`: a video's path, a tab and a JSON list of captions a line."""

import csv
import json
import re
from collections.abc import Sequence

from syncap.corpora.annotations import Annotations
from syncap.corpora.records import Record, add_records
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source
from syncap.corpora.videos import posix_name
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix, read_lines, read_text

_ROW = re.compile(r'\s*[^\t\n]+\t"?\[\s*\{[^\n]*"caption"')


def recognises(source: Source, settings: DatasetSettings) -> bool:
    return content_suffix(source.path) == ".tsv" and bool(_ROW.match(read_text(source.path)))


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    records = []
    for source in sources:
        for number, line in enumerate(read_lines(source.path), 1):
            if not line.strip():
                continue
            where = f"{source.path}, line {number}"
            try:
                video, listed = next(csv.reader([line.strip()], delimiter="\t"))
                captions = [source.caption(item) for item in json.loads(listed)]
            except csv.Error, ValueError, TypeError, RecursionError:
                raise SyncapError(
                    f"{where}, is not a video, a tab and a list such as "
                    '[{"caption": "A dog runs."}]. Mend it or remove it.'
                ) from None
            records.append(Record(source, where, posix_name(video.strip()), captions))
    add_records(records, into)
