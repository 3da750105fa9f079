"""From a dataset's files to the clip, caption and exemplar tables that every stage reads."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from syncap.corpora.annotations import SPLITS, Entry
from syncap.corpora.exemplars import draw_exemplars
from syncap.corpora.reading import read_annotations
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.splits import complete_splits, trial_subset
from syncap.corpora.videos import VideoIndex, list_videos, same_video
from syncap.errors import SyncapError
from syncap.storage.rejects import Reject

CLIP_SCHEMA = pa.schema(
    {
        "clip_id": pa.string(),
        "split": pa.string(),
        "video": pa.string(),
        "start": pa.float64(),
        "end": pa.float64(),
        "group": pa.string(),
    }
)


@dataclass(frozen=True)
class Corpus:
    clips: pa.Table
    captions: pa.Table
    exemplars: pa.Table
    """One row for each draw."""
    rejects: list[Reject]
    notes: list[str]
    """What the user should know of how the files were read."""
    totals: dict[str, int]
    """Each split's annotated clips, lost ones included; under a `limit`, the chosen ones."""


def ingest(settings: DatasetSettings, available: Callable[[str], bool] | None = None) -> Corpus:
    """Read a dataset. `available` says which clip ids have features, and so need no video."""
    found = read_annotations(settings)
    entries, notes = list(found.entries.values()), found.notes
    if available is None or settings.videos:
        entries = _locate(entries, settings.videos)
    if available is not None:
        for entry in entries:
            if not available(entry.clip_id):
                entry.lose("no features", "the imported features have no such key")
    notes += complete_splits(entries, settings.seed)
    kept = [entry for entry in entries if not entry.fault]
    if settings.limit and kept:
        annotated = len(entries)
        entries = kept = trial_subset(kept, settings.limit, settings.seed)
        notes.append(f"The limit keeps {len(kept):,} usable clips of {annotated:,} annotated.")
    rejects = [entry.fault for entry in entries if entry.fault] + found.rejects
    drawn = draw_exemplars(kept, settings, rejects, notes)
    clips = pa.table(
        {name: [getattr(entry, name) for entry in kept] for name in CLIP_SCHEMA.names}, CLIP_SCHEMA
    )
    totals = Counter(entry.split for entry in entries)
    return Corpus(
        clips,
        _sentence_table(clips, [entry.captions for entry in kept]),
        _sentence_table(clips, [drawn[entry.clip_id] for entry in kept]),
        rejects,
        notes,
        {split: totals[split] for split in SPLITS},
    )


def _locate(entries: Sequence[Entry], folders: Sequence[Path]) -> list[Entry]:
    """Find each clip's file. Clips that spell one file's name in two ways become one."""
    if not folders:
        raise SyncapError("[dataset] names no videos. Set videos, or else features.")
    index = VideoIndex(list_videos(folders))
    firsts: dict[tuple[str, float | None, float | None], Entry] = {}
    distinct = []
    for entry in entries:
        entry.video = index.find(*entry.names) or ""
        if not entry.video:
            entry.lose("video not found", entry.names[0])
        elif not entry.fault:
            first = firsts.setdefault((entry.video, entry.start, entry.end), entry)
            if first.names != entry.names:
                if not same_video(first.names[0], entry.names[0]):
                    raise SyncapError(
                        f"'{first.names[0]}' and '{entry.names[0]}' both fit only the file "
                        f"{entry.video}. Set videos to the folder that those paths start from."
                    )
                first.absorb(entry, entry.video)
                continue
        distinct.append(entry)
    return distinct


def _sentence_table(clips: pa.Table, texts: Sequence[Sequence[str]]) -> pa.Table:
    """A row for each of each clip's sentences."""
    owners = np.repeat(np.arange(len(texts)), np.array([len(own) for own in texts], dtype=int))
    column = pa.array(list(chain.from_iterable(texts)), pa.string())
    return clips.select(["clip_id", "split"]).take(owners).append_column("text", column)
