"""Training a captioner: from tables and features to the best weights, with their log."""

import json
import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from syncap.errors import SyncapError
from syncap.models.interface import Tensors
from syncap.progress import log
from syncap.storage.digests import stable_number
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import write_table
from syncap.storage.tensors import write_tensors
from syncap.syntax.settings import SyntaxSettings
from syncap.training.data import (
    Batches,
    ClipFeatures,
    TrainingData,
    read_sentences,
    typical_caption,
)
from syncap.training.folder import LEARNT, TRAINING, WEIGHTS
from syncap.training.gradients import Gradients, own_losses
from syncap.training.model import Model, Trainable
from syncap.training.self_critical import SelfCritical
from syncap.training.settings import TrainSettings
from syncap.training.validation import Validation
from syncap.training_loop import Loop, Row, backward, cosine, seed_step
from syncap.words.settings import WordSettings
from syncap.words.vocabulary import Vocabulary

FEATURES_KEPT = 256 << 20
_SHOWN = {"loss": "loss", "cider": "CIDEr-D", "cos": "COS", "ted": "TED", "copied": "copied"}
_EMPTY = "every validation caption was empty"


def train(
    system: Trainable,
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
    curves: Path | None = None,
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

    val_said, val_drawn = (read_sentences(path, "val", features) for path in (captions, exemplars))
    validation = Validation(model, val_said, val_drawn, features, words, settings.validation_size)
    batches = Batches(system.needs(), data, features, model.device)
    loops = phases(model, settings, batches, said, bool(start_from), work, curves)
    rows, weights, stopped = loops[0].rows, loops[0].best, ""
    if start_from:
        rows.append({"phase": "start", "step": 0, "epoch": 0.0})
        _validate(loops[0], validation, 0, 0.0, rows[0])
    for loop in loops:
        if weights:
            model.network.load_state_dict(weights)
        since = loop.warmup + (rows[-1]["epoch"] if rows else 0)
        validate = partial(_validate, loop, validation, settings.patience, since)
        # On a copy: a loop that referred to itself would keep its files and its network alive.
        if stopped := replace(loop, validate=validate).run():
            (log.warning if _EMPTY in stopped else log.info)("Stopped early: %s.", stopped)
        if _EMPTY in stopped or not weights:
            break
    if not weights:
        raise SyncapError(
            "Every validation caption was empty, in every epoch. Raise [train] epochs, or change "
            "[train] learning_rate."
        )

    write_tensors(weights, out / WEIGHTS)
    best = _best_rows(rows)[-1]
    rows = [row | {"best": row is best} for row in rows]
    names = dict.fromkeys(name for row in (best, *rows) for name in row)
    table = pa.table({name: [row.get(name) for row in rows] for name in names})
    write_table(table, out / "log.parquet")
    facts = {"streams": model.shapes, "exemplar": typical_caption(said), "best": best}
    facts = {STAMP_KEY: stamp(), **facts, "stopped": stopped}
    (out / TRAINING).write_text(json.dumps(facts, indent=2))


def phases(
    model: Model,
    settings: TrainSettings,
    batches: Batches,
    captions: pa.Table,
    tuning: bool,
    work: Path,
    curves: Path | None = None,
) -> list[Loop[np.ndarray]]:
    """A loop for the likelihood, then any self-critical one. They share a log and best weights."""
    warmup = model.system.warmup_epochs()
    head_start = warmup if tuning else 0
    steps = min(math.ceil(len(batches) / settings.batch_size), settings.epoch_steps or len(batches))
    kind = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    learning = [weight for weight in model.network.parameters() if weight.requires_grad]
    shared: dict[str, Any] = {"rows": [], "best": {}, "work": work, "curves": curves}

    def phase(name: str, size: int, rate: str, **own: Any) -> Loop[np.ndarray]:
        def shuffled(epoch: int, first: int) -> list[np.ndarray]:
            rng = np.random.default_rng(stable_number(settings.seed, name, "order", epoch))
            return np.split(rng.permutation(len(batches)), range(size, len(batches), size))[first:]

        peak, decay = getattr(settings, rate), settings.weight_decay
        return Loop(
            name=name,
            network=model.network,
            optimizer=kind(learning, peak, weight_decay=decay, fused=True),
            rate_setting=f"[train] {rate}, and check that the features are finite",
            seed=(settings.seed, name),
            steps=steps,
            batches=shuffled,
            validations=settings.validations,
            schedule=cosine if settings.schedule == "cosine" else lambda *_: 1,
            clip=settings.gradient_clip,
            checkpoint_seconds=settings.checkpoint_seconds,
            **shared | own,
        )

    gradients = Gradients(model.network, settings.mixed_precision)

    def likelihood(rows: np.ndarray, rng: np.random.Generator, epoch: float) -> Tensors:
        return gradients(batches.take(rows, rng), epoch + head_start)

    size, epochs, wait = settings.batch_size, settings.epochs, warmup - head_start
    first = phase(
        "likelihood", size, "learning_rate", epochs=epochs, gradients=likelihood, warmup=wait
    )
    if not (epochs := settings.self_critical_epochs):
        return [first]
    critic = SelfCritical(model, captions, settings.self_critical_samples)

    def critical(rows: np.ndarray, rng: np.random.Generator, epoch: float) -> Tensors:
        terms = critic(batches, rows, rng)
        if anchor := settings.self_critical_anchor:
            own = own_losses(model.network, batches.take(rows, rng), epoch + head_start)
            terms |= {name: anchor * term for name, term in own.items()}
        return backward(terms)

    # An epoch samples about as many captions as the training split holds.
    size, rate = max(1, size // settings.self_critical_samples), "self_critical_rate"
    return [
        first,
        phase("self_critical", size, rate, epochs=epochs, gradients=critical, signed=True),
    ]


def _validate(loop: Loop, validation: Validation, patience: int, since: float, row: Row) -> str:
    """Score the weights and keep the best. Patience starts at the epoch `since`."""
    row |= validation()
    shown = ", ".join(f"{label} {row[key]:.3g}" for key, label in _SHOWN.items() if key in row)
    log.info('Epoch %.3g: %s: "%s"', row["epoch"], shown, row["samples"][0]["caption"])
    best = _best_rows(loop.rows)
    if best and best[-1] is row:
        loop.keep(loop.network.state_dict())
    if best and row["score"] is None:
        return f"{_EMPTY} at step {row['step']}"
    waited = row["epoch"] - max(since, best[0]["epoch"] if best else 0)
    return f"no better validation score for {patience} epochs" * (0 < patience <= round(waited, 9))


def _best_rows(rows: Sequence[Row]) -> list[Row]:
    scored = [row for row in rows if row.get("score") is not None]
    top = max((row["score"] for row in scored), default=None)
    return [row for row in scored if row["score"] == top]
