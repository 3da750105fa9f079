"""The one training loop. A phase runs it with one objective, from a checkpoint if there is one."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from syncap.captioning.model import load_weights
from syncap.models.interface import Tensors
from syncap.progress import log, progress
from syncap.storage.digests import stable_number
from syncap.storage.tensors import write_tensors
from syncap.training.checkpoint import Checkpoint, seed_step
from syncap.training.schedule import cosine
from syncap.training.settings import TrainSettings

_LOG_STEPS = 50
"""Losses stay on the device for this many steps, so that a step never waits for a GPU."""
_SHOWN = {"loss": "loss", "cider": "CIDEr-D", "cos": "COS", "ted": "TED", "copied": "copied"}


@dataclass(frozen=True)
class Phase:
    name: str
    epochs: int
    steps: int
    """In each epoch."""
    batch_size: int
    rate: float
    gradients: Callable[[np.ndarray, np.random.Generator, float], Tensors]
    """From caption rows, a generator and the epoch, sets the gradients and gives terms to log."""
    warmup: float = 0.0
    """The epochs before the first validation."""


@dataclass
class History:
    """All that a checkpoint holds beside the weights and the optimiser."""

    log: list[dict[str, Any]] = field(default_factory=list)
    best: int | None = None
    """The row of the log with the best score."""
    step: int = 0
    """Steps done in this phase; with the seed, this is the sampler's position."""
    improved: float = 0.0
    """The epoch of this phase at which the score last rose."""
    sums: dict[str, float] = field(default_factory=dict)
    """The terms since the last row of the log."""
    stopped: str = ""
    collapsed: bool = False


@dataclass
class Loop:
    network: nn.Module
    settings: TrainSettings
    captions: int
    validate: Callable[[], dict[str, Any]]
    work: Path
    history: History = field(default_factory=History)

    def best_weights(self) -> Path | None:
        if self.history.best is None:
            return None
        row = self.history.log[self.history.best]
        return self.work / f"best-{row['phase']}-{row['step']}.safetensors"

    def run(self, phase: Phase) -> None:
        """Train from the best weights so far, until the phase ends, stalls or collapses."""
        if best := self.best_weights():
            load_weights(self.network, best)
        optimizer = self._optimizer()
        path = self.work / f"{phase.name}.safetensors"
        checkpoint = Checkpoint(path, self.network, optimizer, self.settings.checkpoint_seconds)
        before = self.history.log[-1] if self.history.log else {"step": 0, "epoch": 0.0}
        fresh = History(self.history.log, self.history.best, improved=phase.warmup)
        position = checkpoint.restore()
        self.history = history = History(**position) if position else fresh
        total = phase.epochs * phase.steps
        if position and history.step < total and not history.stopped:
            log.info("Resuming at step %d of %d", history.step, total)
        device = next(self.network.parameters()).device
        sums = {name: torch.tensor(value, device=device) for name, value in history.sums.items()}
        order, ordered = np.empty(0, int), -1
        bar = progress(None, f"Training ({phase.name})", "steps", total, history.step)
        while history.step < total and not history.stopped:
            epoch, place = divmod(history.step, phase.steps)
            if epoch != ordered:
                seed = stable_number(self.settings.seed, phase.name, "order", epoch)
                order, ordered = np.random.default_rng(seed).permutation(self.captions), epoch
            rows = order[place * phase.batch_size :][: phase.batch_size]
            share = cosine(history.step, total) if self.settings.schedule == "cosine" else 1
            rng = np.random.default_rng(seed_step(self.settings.seed, phase.name, history.step))
            self.network.train()
            terms = phase.gradients(rows, rng, before["epoch"] + history.step / phase.steps)
            self._descend(optimizer, phase.rate * share)
            for name, value in terms.items():
                sums[name] = sums.get(name, 0) + value
            history.step += 1
            bar.update()

            validating = self._validates(phase)
            if validating or history.step % _LOG_STEPS == 0:
                step = before["step"] + history.step
                count = step - (history.log[-1]["step"] if history.log else 0)
                row = {
                    "phase": phase.name,
                    "step": step,
                    "epoch": before["epoch"] + history.step / phase.steps,
                    "learning_rate": phase.rate * share,
                }
                means = {name: sums.pop(name).item() / count for name in sorted(sums)}
                self._record(phase, row | means, validating)
            if validating or history.stopped or checkpoint.due():
                history.sums = {name: value.item() for name, value in sums.items()}
                checkpoint.save(asdict(history))
                for file in set(self.work.glob(f"best-{phase.name}-*")) - {self.best_weights()}:
                    file.unlink()
        bar.close()

    def judge(self, row: dict[str, Any]) -> bool:
        """Validate the present weights, log them under `row`, and keep them if they are best."""
        history = self.history
        history.log.append(row := row | self.validate())
        shown = ", ".join(f"{label} {row[key]:.3g}" for key, label in _SHOWN.items() if key in row)
        log.info('Epoch %.3g: %s: "%s"', row["epoch"], shown, row["samples"][0]["caption"])
        to_beat = -math.inf if history.best is None else history.log[history.best]["score"]
        if row["score"] is None or row["score"] < to_beat:
            return False
        history.best = len(history.log) - 1
        write_tensors(self.network.state_dict(), self.best_weights() or self.work)
        return row["score"] > to_beat

    def _optimizer(self) -> torch.optim.Optimizer:
        kind = torch.optim.AdamW if self.settings.optimizer == "adamw" else torch.optim.Adam
        learning = [weight for weight in self.network.parameters() if weight.requires_grad]
        return kind(learning, weight_decay=self.settings.weight_decay, fused=True)

    def _descend(self, optimizer: torch.optim.Optimizer, rate: float) -> None:
        (group,) = optimizer.param_groups
        if self.settings.gradient_clip:
            nn.utils.clip_grad_norm_(group["params"], self.settings.gradient_clip, foreach=True)
        group["lr"] = rate
        optimizer.step()

    def _validates(self, phase: Phase) -> bool:
        step, times = self.history.step, self.settings.validations
        due = step * times // phase.steps > (step - 1) * times // phase.steps
        return due and (step > phase.warmup * phase.steps or step == phase.epochs * phase.steps)

    def _record(self, phase: Phase, row: dict[str, Any], validating: bool) -> None:
        """Log a row, and stop if the weights have collapsed or have ceased to improve."""
        history, epoch = self.history, self.history.step / phase.steps
        broken = [name for name in row if name.startswith("loss_") and not math.isfinite(row[name])]
        if not broken and not all(weight.isfinite().all() for weight in self.network.parameters()):
            broken = ["a weight"]
        if broken or not validating:
            history.log.append(row)
            if broken:
                history.stopped = f"{broken[0]} became NaN or infinite by step {row['step']}"
                history.collapsed = True
        elif self.judge(row):
            history.improved = epoch
        elif history.log[-1]["score"] is None and history.best is not None:
            history.stopped = f"every validation caption was empty at step {row['step']}"
            history.collapsed = True
        elif 0 < self.settings.patience <= epoch - history.improved:
            history.stopped = f"no better validation score for {self.settings.patience} epochs"
