"""ActivityNet Captions. Each segment is a clip, and val_1 is the test split, as in SCVC's paper."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from syncap.corpora.annotations import Annotations, Entry
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.source import Source, holds


def recognises(source: Source, settings: DatasetSettings) -> bool:
    return isinstance(source.json, dict) and any(
        holds(video, "timestamps", "sentences") for video in source.json.values()
    )


def read(sources: Sequence[Source], settings: DatasetSettings, into: Annotations) -> None:
    has_val_1 = any("val_1" in source.path.name.lower() for source in sources)
    for source in sources:
        split = source.split
        if has_val_1 and "val_2" in source.path.name.lower():
            into.notes.append(f"{source.path.name} is not used: it divides val_1's videos anew.")
            continue
        if split == "val" or "val_1" in source.path.name.lower():
            split = "test"
            into.notes.append(f"{source.path.name} is the test split.")
        for name, video in source.json.items():
            names = (name, name[2:] if name.startswith("v_") else f"v_{name}")
            for index, (start, end, text) in enumerate(_segments(source, name, video)):
                entry = Entry(f"{name}_{index}", names, name, split, start, end)
                into.add_caption(into.add(entry, source.path), text)


def _segments(source: Source, name: str, video: Any) -> Iterator[tuple[float, float, str]]:
    """Start, end and sentence. An end that was rounded past the video's own is brought back."""
    times, sentences = source.items(video, "timestamps"), source.items(video, "sentences", str)
    try:
        duration = float(video.get("duration") or math.inf)
        for (start, end), text in zip(times, sentences, strict=True):
            yield float(start), min(float(end), duration), text
    except TypeError, ValueError:
        raise source.fault(name, "a start and an end, in seconds, for each sentence") from None
