"""YouCook2, whose `database` gives each video its subset and its described segments."""

from collections.abc import Sequence

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source, holds


def recognises(source: Source, settings: DatasetSettings) -> bool:
    """The test file, which has segments and no sentences, is not one."""
    videos = source.json["database"] if holds(source.json, "database") else None
    return isinstance(videos, dict) and any(
        holds(segment, "segment", "sentence") and segment["sentence"]
        for video in videos.values()
        if holds(video, "annotations") and isinstance(video["annotations"], list)
        for segment in video["annotations"]
    )


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    for source in sources:
        for name, video in source.json["database"].items():
            split = source.split_of(video, "subset", name)
            for index, segment in enumerate(source.items(video, "annotations")):
                try:
                    start, end = map(float, source.items(segment, "segment"))
                except TypeError, ValueError:
                    raise source.fault(segment, "a start and an end, in seconds") from None
                entry = Entry(f"{name}_{index}", (name.strip(),), name, split, start, end)
                into.add_caption(into.add(entry, source.path), source.caption(segment, "sentence"))
