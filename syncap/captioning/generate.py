"""A model's captions for every exemplar draw of a split, with the shuffled-video control."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from syncap.captioning.folder import describe
from syncap.captioning.model import Exemplar, Model
from syncap.errors import SyncapError
from syncap.progress import progress
from syncap.storage.atomic import atomic
from syncap.storage.digests import stable_number
from syncap.storage.tables import write_table
from syncap.syntax.tokens import detokenize
from syncap.systems.base import System
from syncap.training.data import read_sentences
from syncap.training.streams import ClipFeatures

CHUNK = 2048
"""Captions written between two saves."""


def derangement(clips: Sequence[str]) -> dict[str, str]:
    """Each clip's stand-in: the next one round a ring in the order of the ids' hashes."""
    ring = sorted(set(clips), key=lambda clip: (stable_number("shuffle", clip), clip))
    return dict(zip(ring, [*ring[1:], *ring[:1]], strict=True))


def generate(
    model: Path,
    *,
    exemplars: Path,
    streams: Mapping[str, Path],
    split: str,
    device: str,
    work: Path,
    out: Path,
    system: System | None = None,
) -> None:
    """Write outputs.parquet. A user's own system must be given as `system`."""
    described = describe(model)
    system = system or described.system()
    loaded = Model.load(model, system, described.recipe.syntax, device)
    features = ClipFeatures(streams, system.reads())
    draws = read_sentences(exemplars, split, features)
    if not len(draws):
        raise SyncapError(
            f"No {split} clip has exemplars and every stream that {described.name} reads. "
            "The run's rejects.parquet says what was lost."
        )
    clips, texts = draws["clip_id"].to_pylist(), draws["text"].to_pylist()
    row_of = {text: row for row, text in enumerate(texts)}
    stand_in = derangement(clips)

    def job(clip: str, text: str) -> tuple[str, int]:
        """Only what the system looks at tells two jobs apart, so nothing is decoded twice."""
        return clip if system.reads() else "", row_of[text] if system.imitates else 0

    own = list(map(job, clips, texts))
    shuffled = [job(stand_in[clip], text) for clip, text in zip(clips, texts, strict=True)]
    jobs = sorted({*own, *shuffled})
    captions: list[str] = []
    with progress(None, f"Captioning with {described.name}", "captions", len(jobs)) as bar:
        for start in range(0, len(jobs), CHUNK):
            saved = work / f"captions-{start}.json"
            videos, rows = zip(*jobs[start : start + CHUNK], strict=True)
            if not saved.exists():
                forms = Exemplar.of_table(draws.take(list(rows))) if system.imitates else []
                written = loaded.write(features.__getitem__, videos, forms)
                with atomic(saved) as draft:
                    draft.write_text(json.dumps([detokenize(words) for words in written]))
            captions += json.loads(saved.read_bytes())
            bar.update(len(videos))
    caption_of = dict(zip(jobs, captions, strict=True))
    columns = {
        "clip_id": clips,
        "exemplar": texts,
        "caption": [caption_of[key] for key in own],
        "shuffled": [caption_of[key] for key in shuffled],
    }
    write_table(pa.table(columns), out / "outputs.parquet", system=described.name, split=split)
