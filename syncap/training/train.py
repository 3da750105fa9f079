"""The training stage: from tables and features to the best weights, with their log."""

import json
import math
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from syncap.captioning.folder import LEARNT, TRAINING, WEIGHTS
from syncap.captioning.model import Model
from syncap.errors import SyncapError
from syncap.models.interface import Tensors
from syncap.progress import log
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import write_table
from syncap.syntax.settings import SyntaxSettings
from syncap.systems.base import System
from syncap.training.checkpoint import seed_step
from syncap.training.data import Batches, TrainingData, read_sentences, typical_caption
from syncap.training.gradients import Gradients, backward, own_losses
from syncap.training.loop import Loop, Phase
from syncap.training.self_critical import SelfCritical
from syncap.training.settings import TrainSettings
from syncap.training.streams import ClipFeatures
from syncap.training.validation import Validation
from syncap.words.settings import WordSettings
from syncap.words.vocabulary import Vocabulary

FEATURES_KEPT = 256 << 20
_REMEDY = "Lower [train] learning_rate, and check that the features are finite."


def train(
    system: System,
    settings: TrainSettings,
    *,
    captions: Path,
    exemplars: Path,
    vocabulary: Path,
    streams: Mapping[str, Path],
    syntax: SyntaxSettings,
    words: WordSettings,
    start_from: Path | None,
    device: str,
    work: Path,
    out: Path,
) -> None:
    """Write the weights, the vocabulary, learnt/, training.json and log.parquet into `out`."""
    system = system.trained_as()
    if not (settings.epochs or start_from):
        raise SyncapError("[train] epochs = 0 trains nothing. Raise it, or set [train] start_from.")
    features = ClipFeatures(streams, system.reads(), FEATURES_KEPT)
    said, drawn = (read_sentences(path, "train", features) for path in (captions, exemplars))
    if not len(said):
        raise SyncapError(
            f"No training clip has captions and the streams {', '.join(system.reads())}. "
            "The run's rejects.parquet says what was lost."
        )
    seed_step(settings.seed, "weights")
    if start_from:
        model = Model.load(start_from, system, syntax, device)
        model.check_widths(features[said["clip_id"][0].as_py()])
        known = model.vocabulary
    else:
        known = Vocabulary.load(vocabulary)
        known = known if system.imitates or system.needs().exemplars else known.of_captions()
    data = TrainingData(said, drawn, known, streams)
    known.save(out)
    (out / LEARNT).mkdir()
    if not start_from:
        system.learn(data, out / LEARNT)
        model = Model.build(out, system, syntax, device, features.shapes)
    elif system.relearns:
        system.learn(data, out / LEARNT)
    elif model.learnt.exists():
        shutil.copytree(model.learnt, out / LEARNT, dirs_exist_ok=True)

    held_out = [read_sentences(path, "val", features) for path in (captions, exemplars)]
    validate = Validation(
        model, held_out[0], held_out[1], features, words, settings.validation_size
    )
    loop = Loop(model.network, settings, len(said), validate, work)
    batches = Batches(system, data, features, model.device)
    phases = plan_phases(model, settings, batches, data, tuning=bool(start_from))
    if start_from:
        loop.judge({"phase": "start", "step": 0, "epoch": 0.0})
    for phase in phases:
        loop.run(phase)
        if loop.history.collapsed or not loop.best_weights():
            break
        if loop.history.stopped:
            log.info("Stopped early: %s.", loop.history.stopped)
    _finish(loop, model, data, out)


def plan_phases(
    model: Model, settings: TrainSettings, batches: Batches, data: TrainingData, tuning: bool
) -> list[Phase]:
    warmup = model.system.warmup_epochs()
    steps = min(math.ceil(len(batches) / settings.batch_size), settings.epoch_steps or len(batches))

    gradients = Gradients(model.network, settings.mixed_precision)
    head_start = warmup if tuning else 0

    def likelihood(rows: np.ndarray, rng: np.random.Generator, epoch: float) -> Tensors:
        return gradients(batches.take(rows, rng), epoch + head_start)

    size, rate = settings.batch_size, settings.learning_rate
    wait = 0 if tuning else warmup
    phases = [Phase("likelihood", settings.epochs, steps, size, rate, likelihood, wait)]
    if not settings.self_critical_epochs:
        return phases
    critic = SelfCritical(model, data.captions, settings.self_critical_samples)

    def critical(rows: np.ndarray, rng: np.random.Generator, epoch: float) -> Tensors:
        terms = critic(batches, rows, rng)
        if anchor := settings.self_critical_anchor:
            own = own_losses(model.network, batches.take(rows, rng), epoch + head_start)
            terms |= {name: anchor * term for name, term in own.items()}
        model.network.zero_grad()
        return backward(terms)

    # An epoch samples about as many captions as the training split holds.
    size = max(1, size // settings.self_critical_samples)
    epochs, rate = settings.self_critical_epochs, settings.self_critical_rate
    return [*phases, Phase("self_critical", epochs, steps, size, rate, critical)]


def _finish(loop: Loop, model: Model, data: TrainingData, out: Path) -> None:
    history, weights = loop.history, loop.best_weights()
    if weights is None or history.best is None:
        if history.collapsed:
            raise SyncapError(f"Training collapsed: {history.stopped}. {_REMEDY}")
        raise SyncapError(
            "Every validation caption was empty, in every epoch. Raise [train] epochs, or change "
            "[train] learning_rate."
        )
    best = history.log[history.best]
    if history.collapsed:
        message = "Training collapsed: %s. Keeping the best weights, of epoch %.3g. %s"
        log.warning(message, history.stopped, best["epoch"], _REMEDY)
    shutil.copyfile(weights, out / WEIGHTS)
    rows = [row | {"best": row is best} for row in history.log]
    names = dict.fromkeys(name for row in (best, *rows) for name in row)
    table = pa.table({name: [row.get(name) for row in rows] for name in names})
    write_table(table, out / "log.parquet")
    facts = {
        STAMP_KEY: stamp(),
        "streams": model.shapes,
        "exemplar": typical_caption(data.captions),
        "best": best,
        "stopped": history.stopped,
    }
    (out / TRAINING).write_text(json.dumps(facts, indent=2))
