"""MSR-VTT's `videodatainfo` files. Their times refer to YouTube: the clips are already cut."""

from collections.abc import Sequence

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source, holds
from syncap.corpora.videos import source_video
from syncap.storage.rejects import Reject


def recognises(source: Source, settings: DatasetSettings) -> bool:
    return holds(source.json, "videos", "sentences")


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    for source in sources:
        for video in source.items(source.json, "videos"):
            name = source.text(video, "video_id").strip()
            split = source.split_of(video, "split", name)
            group = source_video(source.text(video, "url", optional=True))
            into.add(Entry(name, (name,), group or name, split), source.path)
    for source in sources:
        for sentence in source.items(source.json, "sentences"):
            name = source.text(sentence, "video_id").strip()
            text = source.caption(sentence)
            if entry := into.entries.get(name):
                into.add_caption(entry, text)
            else:
                into.rejects.append(Reject("caption", name, "its video is not listed", text))
