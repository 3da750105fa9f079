"""COCO's caption format, with a video in the place of each image."""

from collections.abc import Sequence

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source, holds
from syncap.corpora.videos import posix_name, without_suffix


def recognises(source: Source, settings: DatasetSettings) -> bool:
    return holds(source.json, "annotations")


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    for source in sources:
        images = source.items(source.json, "images") if "images" in source.json else []
        entries = {
            source.text(image, "id").strip(): _entry(source, image, into) for image in images
        }
        for annotation in source.items(source.json, "annotations"):
            key = source.text(annotation, "image_id").strip()
            if key not in entries:
                entries[key] = _entry(source, {"id": key}, into)
            into.add_caption(entries[key], source.caption(annotation))


def _entry(source: Source, image: object, into: Annotations) -> Entry:
    """The clip is named by its `file_name`, or else by its `id`."""
    typed = source.text(image, "file_name", optional=True) or source.text(image, "id")
    name = posix_name(typed.strip())
    split = source.split_of(image, "split", name)
    clip_id = without_suffix(name)
    return into.add(Entry(clip_id, (name,), clip_id, split), source.path)
