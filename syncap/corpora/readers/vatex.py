"""VATEX's English captions. A `videoID` names a clip that is already cut from its source."""

import re
from collections.abc import Sequence

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source, holds


def recognises(source: Source, settings: DatasetSettings) -> bool:
    videos = source.json
    return isinstance(videos, list) and any(holds(video, "videoID", "enCap") for video in videos)


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    for source in sources:
        for video in source.json:
            name = source.text(video, "videoID").strip()
            group = re.sub(r"_\d{6}_\d{6}$", "", name)
            entry = into.add(Entry(name, (name,), group, source.split), source.path)
            for text in source.items(video, "enCap", str):
                into.add_caption(entry, text)
