"""SCVC through Luigi at MSR-VTT's full size, and planning at that size and at ten times it.

The captions and the exemplars are real, and the features are generated. Training is cut short, so
the outputs' words and scores mean nothing. It needs about 4 GB of temporary disk space.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from benchmarks.ingest import msrvtt, repeated
from benchmarks.scvc import FEATURES, FRAMES
from benchmarks.workspace import workspace
from syncap.corpora.ingest import Corpus
from syncap.storage.features import FeatureWriter
from syncap.storage.tables import read_table

STEPS, MOST_GB = 200, 6


def cases(data: Path) -> Iterator[Case]:
    corpus = msrvtt(data)
    yield from _run(data, corpus)
    for copies in (1, 10):
        yield from _planning(data, corpus, copies)


def _run(data: Path, corpus: Corpus) -> Iterator[Case]:
    with workspace() as space:
        features, rng = space.folder / "features.h5", np.random.default_rng(0)
        with FeatureWriter(features) as writer:
            for clip_id in corpus.clips["clip_id"].to_pylist():
                writer.add(clip_id, rng.random((FRAMES, FEATURES), np.float32).astype(np.float16))
        dataset = {"annotations": data / "msrvtt-full", "exemplars": data / "exemplars.txt"}
        settings = space.configure(
            {
                "dataset": dataset | {"features": features},
                "run": {"systems": "scvc"},
                # Eq. 10 is on from the start, so that these are the costliest steps.
                "system.scvc": {"epochs": 1, "epoch_steps": STEPS, "exemplar_loss_after": 0},
            }
        )
        space.syncap("fetch")
        stage = partial(space.stage, target_gb=MOST_GB)
        clips, captions, draws = len(corpus.clips), len(corpus.captions), settings.dataset.draws
        outputs = draws * corpus.totals["test"]

        def lengths(*_: object) -> str:
            written = read_table(space.run / "outputs" / "scvc.parquet")["caption"].to_pylist()
            words = np.mean([len(caption.split()) for caption in written])
            return f"{len(written):,} outputs, of {words:.1f} words on average"

        yield stage("Ingest", captions, "captions")
        yield stage("ImportFeatures", clips, "clips")
        yield stage("ParseCaptions", captions, "captions")
        yield stage("ParseExemplars", draws * clips, "draws")
        yield stage("BuildVocabulary", captions + draws * clips, "sentences")
        yield stage("Train", STEPS, "steps", name="`luigi Train`, scvc, with one validation")
        name = "`luigi Generate`, each output with its shuffled-video control"
        yield stage("Generate", outputs, "outputs", name=name, check=lengths)
        yield stage("ParseOutputs", outputs, "outputs")
        yield stage("Evaluate", outputs, "outputs")
        yield stage("Report")
        yield space.nothing_to_do(target_seconds=5)


def _planning(data: Path, corpus: Corpus, copies: int) -> Iterator[Case]:
    """With a file for each clip, so that the extraction's shards are planned too."""
    with workspace() as space:
        dataset = repeated(corpus, copies, space.folder, data / "exemplars.txt")
        paths = {key: getattr(dataset, key)[0] for key in ("videos", "annotations", "exemplars")}
        space.configure({"dataset": paths})
        clips = copies * len(corpus.clips)
        yield space.command("`syncap plan`, with ingest", ["plan"], clips, "clips", rounds=1)
        yield space.command("`syncap plan`, again", ["plan"], clips, "clips")
