"""A model's captions for every exemplar draw of a split, with the shuffled-video control."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from syncap.captioning.folder import describe
from syncap.errors import SyncapError
from syncap.progress import log, progress
from syncap.storage.atomic import atomic
from syncap.storage.digests import stable_number
from syncap.storage.tables import write_table
from syncap.syntax.trees import Exemplar
from syncap.systems.interface import BaseSystem
from syncap.training.data import ClipFeatures, read_sentences
from syncap.vlm.settings import VlmSettings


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
    system: BaseSystem | None = None,
    vlm: VlmSettings | None = None,
    footage: Mapping[str, str] | None = None,
) -> None:
    """Write outputs.parquet. A user's own system must be given as `system`.

    `vlm` says where the base model lies now, which may not be where the folder's recipe says.
    `footage` has each clip id's key. The clips that the model has learnt from are left out.
    """
    described = describe(model)
    system = system or described.system()
    features = ClipFeatures(streams, system.reads())
    draws = read_sentences(exemplars, split, features)
    if not len(draws):
        raise SyncapError(
            f"No {split} clip has exemplars and every stream that {described.name} reads. "
            "The run's rejects.parquet says what was lost."
        )
    if most := system.most_draws():
        ranks = draws.select(["clip_id"]).to_pandas().groupby("clip_id").cumcount()
        draws = draws.filter(ranks.to_numpy() < most)
    seen = system.seen(model, footage or {}) & {*draws["clip_id"].to_pylist()}
    draws = draws.filter([clip not in seen for clip in draws["clip_id"].to_pylist()])
    if not len(draws):
        raise SyncapError(
            f"{described.name} has learnt from every {split} clip, such as '{min(seen)}', so it "
            "can't be scored on them. If only their names are the same, rename the clips."
        )
    if seen:
        log.warning(
            "%s has learnt from %s %s clips: they are left out.", described.name, len(seen), split
        )
    writer = system.load(model, replace(described.recipe, vlm=vlm or described.recipe.vlm), device)
    clips, texts = draws["clip_id"].to_pylist(), draws["text"].to_pylist()
    row_of = {text: row for row, text in enumerate(texts)}
    stand_in = derangement(clips)

    def job(clip: str, text: str) -> tuple[str, int]:
        """Only what the system looks at tells two jobs apart, so nothing is decoded twice."""
        return clip if system.reads() else "", row_of[text] if system.imitates else 0

    own = list(map(job, clips, texts, strict=True))
    shuffled = [job(stand_in[clip], text) for clip, text in zip(clips, texts, strict=True)]
    jobs = sorted({*own, *shuffled})
    captions: list[str] = []
    with progress(None, f"Captioning with {described.name}", "captions", len(jobs)) as bar:
        for start in range(0, len(jobs), system.captions_a_save):
            saved = work / f"captions-{start}.json"
            videos, rows = zip(*jobs[start : start + system.captions_a_save], strict=True)
            if not saved.exists():
                forms = Exemplar.of_table(draws.take(list(rows))) if system.imitates else []
                written = writer.caption(features.__getitem__, videos, forms)
                with atomic(saved) as draft:
                    draft.write_text(json.dumps(written))
            captions += json.loads(saved.read_bytes())
            bar.update(len(videos))
    caption_of = dict(zip(jobs, captions, strict=True))
    columns = {
        "clip_id": clips,
        "exemplar": texts,
        "caption": [caption_of[key] for key in own],
        "shuffled": [caption_of[key] for key in shuffled],
    }
    facts = {"system": described.name, "split": split, "seen_clips": len(seen)}
    write_table(pa.table(columns), out / "outputs.parquet", **facts)
