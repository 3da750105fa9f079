"""Each system's training and decoding at its default sizes, the CRF, and self-critical training.

The captions and the 8 × 1536 frame features are msrvtt-900's. The motion and object streams are
generated. The weights have had only these few steps, so `Paced` decides where captions end.
"""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import Case
from benchmarks.paced import Paced
from benchmarks.workspace import workspace
from syncap.models.interface import Network
from syncap.roles.crf import train_crf
from syncap.settings.load import Settings
from syncap.settings.systems import NamedSystem
from syncap.storage.features import FeatureWriter
from syncap.storage.runs import RunRecord
from syncap.storage.tables import read_table
from syncap.syntax.trees import Exemplar
from syncap.training.data import Batches, ClipFeatures, TrainingData, read_sentences
from syncap.training.folder import LEARNT
from syncap.training.model import Model
from syncap.training.train import FEATURES_KEPT, phases
from syncap.words.vocabulary import Vocabulary

STEPS, DRAWS = 4, 20
DECODING = {
    "seq2seq": ("beam search", 150),
    "s2vt": ("beam search", 150),
    "css": ("beam search", 150),
    "fusion": ("consensus", 20),
    "template": ("filling", 2000),
    "gfn": ("beam search", 200),
    "scvc": ("greedy decoding", 1000),
    "scvc_guided": ("guided beam search", 80),
}
"""How each system writes, and how many captions are timed."""
SELF_CRITICAL = ("fusion", "scvc")
_GENERATED = {"motion": (3, 1024), "objects": (1, 80), "regions": (5, 2048)}


def cases(data: Path) -> Iterator[Case]:
    torch.manual_seed(0)
    with workspace() as space:
        folder = data / "msrvtt-900"
        settings = space.configure(
            {
                "dataset": {
                    "annotations": folder / "videodatainfo.json",
                    "features": folder / "features-irv2-8.h5",
                    "exemplars": data / "exemplars.txt",
                    "draws": 3,  # Fewer to parse.
                },
                "frames": {"count": 8},
                "train": {"epochs": 1, "epoch_steps": STEPS},
                # With every loss on from the start, these are the steps of the later epochs.
                "system.scvc": {"exemplar_loss_after": 0},
                "system.gfn": {"tag_epochs": 0},
            }
        )
        for stage in ("ImportFeatures", "BuildVocabulary", "MineRoles"):
            space.luigi(stage)
        record = RunRecord.read(space.run)
        streams = {"frames": space.run / "frames.h5", **_generate(space.run, space.folder)}

        def fit() -> None:
            out, clips = Path(tempfile.mkdtemp(dir=space.folder)), space.run / "clips.parquet"
            train_crf(record.artifact("MineRoles"), streams, clips, settings.roles, "cpu", out)
            streams["triples"] = out / "triples.h5"

        name = f"the CRF, fitted whole and in {settings.roles.folds} folds"
        yield Case(name, "clips", record.dataset["kept"]["train"], fit)
        for name in DECODING:
            yield from _system(settings.system(name), settings, record, streams)


def _generate(run: Path, out: Path) -> dict[str, Path]:
    """Random streams, in the shapes that the default motion and object settings give."""
    clips = read_table(run / "clips.parquet")["clip_id"].to_pylist()
    classes = sorted(set(read_table(run / "motions.parquet")["label"].to_pylist()))
    shapes, rng = _GENERATED | {"actions": (1, len(classes))}, np.random.default_rng(0)
    for name, shape in shapes.items():
        with FeatureWriter(out / f"{name}.h5", classes=classes) as writer:
            for clip in clips:
                values = rng.random(shape, np.float32) ** 8  # Mostly near 0, as activations are.
                writer.add(clip, values / values.sum() if name == "actions" else values)
    return {name: out / f"{name}.h5" for name in shapes}


def _system(
    named: NamedSystem, settings: Settings, record: RunRecord, streams: Mapping[str, Path]
) -> Iterator[Case]:
    system, folder = named.system, record.folder / named.name
    features = ClipFeatures(streams, system.reads(), FEATURES_KEPT)
    tables = [record.folder / f"{table}.parquet" for table in ("captions", "exemplars")]
    words = Vocabulary.load(record.artifact("BuildVocabulary"))
    words = words if system.imitates else words.of_captions()
    data = TrainingData(*(read_sentences(t, "train", features) for t in tables), words, streams)
    (folder / LEARNT).mkdir(parents=True)
    words.save(folder)
    system.learn(data, folder / LEARNT)
    model = Model.build(folder, system, settings.syntax, "cpu", features.shapes)
    if isinstance(model.network, Network):
        model.network = Paced(model.network)
    if not system.extends:
        yield from _training(named, model, data, features)

    way, count = DECODING[named.name]
    clips = np.unique(data.captions["clip_id"]).repeat(DRAWS if system.imitates else 1)
    clips = clips[:count].tolist()
    rows = np.arange(len(clips)) % len(data.exemplars)
    exemplars = Exemplar.of_table(data.exemplars.take(rows)) if system.imitates else []
    model.write(features.__getitem__, clips[:1], exemplars[:1])
    yield Case(
        f"{named.name}, {way}" + (f", beam {system.beam}" if system.beam > 1 else ""),
        "captions",
        len(clips),
        partial(model.write, features.__getitem__, clips, exemplars),
        target_rate=30 if named.name == "scvc_guided" else None,
        rounds=3,
    )


def _training(
    named: NamedSystem, model: Model, data: TrainingData, features: ClipFeatures
) -> Iterator[Case]:
    """The product's own loop, with no validation."""
    epochs = int(named.name in SELF_CRITICAL)
    settings = replace(named.train, validations=0, self_critical_epochs=epochs)
    batches = Batches(model.system.needs(), data, features, "cpu")
    first, *critical = phases(model, settings, batches, data.captions, False, model.folder)
    replace(first, steps=1).run()
    name = f"{named.name}, training, {len(data.vocabulary.words):,} words"
    yield Case(name, "pairs", STEPS * settings.batch_size, first.run, rounds=2)
    for loop in critical:
        samples = settings.batch_size - settings.batch_size % settings.self_critical_samples
        name = f"{named.name}, self-critical training"
        yield Case(name, "samples", STEPS * samples, loop.run, rounds=2)
