"""From a dataset's files to the clip, caption and exemplar tables that every stage reads."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from syncap.corpora.annotations import SPLITS, Entry
from syncap.corpora.exemplars import draw_exemplars
from syncap.corpora.features import ImportedFeatures
from syncap.corpora.language import language_notes
from syncap.corpora.locating import locate, take_folder_splits
from syncap.corpora.reading import read_annotations
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.splits import complete_splits, trial_subset
from syncap.errors import SyncapError, inert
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
    """Read a dataset. Without videos or features, `available` says which clip ids to keep."""
    try:
        return _ingest(settings, available)
    except SyncapError as error:  # Messages quote the user's files, whatever those hold.
        raise SyncapError(inert(str(error))) from None


def _ingest(settings: DatasetSettings, available: Callable[[str], bool] | None) -> Corpus:
    found = read_annotations(settings)
    entries, notes = list(found.entries.values()), found.notes
    if settings.videos or not (settings.features or available):
        entries = locate(entries, settings.videos)
    streams = settings.imported_streams()
    for tag in streams.values():
        _require_features(entries, ImportedFeatures(settings.features, tag), tag)
    if available and not streams:
        for entry in entries:
            if not available(entry.clip_id):
                entry.lose("no features", "the imported features have no such key")
    notes += take_folder_splits(entries)
    notes += complete_splits(entries, settings.seed)
    kept = [entry for entry in entries if not entry.fault]
    if settings.limit and kept:
        annotated = len(entries)
        entries = kept = trial_subset(kept, settings.limit, settings.seed)
        notes.append(f"The limit keeps {len(kept):,} usable clips of {annotated:,} annotated.")
    rejects = [entry.fault for entry in entries if entry.fault] + found.rejects
    notes += language_notes([text for entry in kept for text in entry.captions], "captions")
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
        list(map(inert, notes)),
        {split: totals[split] for split in SPLITS},
    )


def _require_features(entries: Sequence[Entry], features: ImportedFeatures, tag: str) -> None:
    clip_ids = [entry.clip_id for entry in entries]
    matched = features.match(clip_ids)
    if not matched and (tags := features.tags(clip_ids)):
        raise SyncapError(
            f"The features' names end in {', '.join(tags[:5])}. Say which stream each is, as in "
            f"[dataset] feature_streams = frames:{'rgb' if 'rgb' in tags else tags[0]}."
        )
    for entry in entries:
        if entry.clip_id not in matched:
            entry.lose("no features", f"the {tag or 'imported'} features have no such key")


def _sentence_table(clips: pa.Table, texts: Sequence[Sequence[str]]) -> pa.Table:
    """A row for each of each clip's sentences."""
    owners = np.repeat(np.arange(len(texts)), np.fromiter(map(len, texts), int))
    column = pa.array(list(chain.from_iterable(texts)), pa.string())
    return clips.select(["clip_id", "split"]).take(owners).append_column("text", column)
