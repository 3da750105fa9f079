"""The training loop of the captioners, the adapter, TSN and the parser, with its checkpoints."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from syncap.errors import SyncapError
from syncap.progress import log, progress
from syncap.storage.digests import stable_number
from syncap.storage.tensors import read_tensors, write_tensors

Row = dict[str, Any]

LOG_STEPS = 50
"""Losses stay on the device for this many steps, so that a step never waits for a GPU."""
MAX_LOSS_FACTOR, MAX_LOSS_MARGIN = 3, 30
"""A training has diverged once its mean loss is this far above that of its first batch."""


def seed_step(*position: object) -> int:
    """Seed torch from a seed and a step number, so that no generator's state needs saving.

    Returns the number, to seed the step's numpy generator with.
    """
    number = stable_number(*position)
    torch.manual_seed(number)
    return number


@dataclass
class Checkpoint:
    """The state of one loop, kept in `path`. The loop's own position is any JSON object."""

    path: Path
    network: nn.Module
    optimizer: torch.optim.Optimizer
    seconds: float = 60
    extras: Mapping[str, dict[str, Tensor]] = field(default_factory=dict)
    """Further named tensors, which `restore` fills in place."""
    _saved_at: float = field(default_factory=time.monotonic, init=False)

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.seconds

    def save(self, position: Mapping[str, Any]) -> None:
        groups = {"network": self.network.state_dict(), **self.extras}
        groups |= {f"optimizer/{n}": own for n, own in self.optimizer.state_dict()["state"].items()}
        tensors = {f"{owner}/{key}": x for owner, own in groups.items() for key, x in own.items()}
        write_tensors(tensors, self.path, position=position)
        self._saved_at = time.monotonic()

    def restore(self) -> dict[str, Any] | None:
        """Load the weights and the optimiser, and return the position; None if nothing is saved.

        Learning rates are not stored: set them from the step's number.
        """
        if not self.path.exists():
            return None
        tensors, facts = read_tensors(self.path)
        groups = defaultdict[str, dict[str, Tensor]](dict, self.extras)
        for name, tensor in tensors.items():
            owner, _, key = name.removeprefix("optimizer/").partition("/")
            groups[owner][key] = tensor
        self.network.load_state_dict(groups["network"])
        states = {int(owner): state for owner, state in groups.items() if owner.isdigit()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": states})
        return facts["position"]


def cosine(step: int, total: int) -> float:
    """The share of the peak rate at `step`: a short warm-up, then a fall to a twentieth."""
    warmup = min(200, total // 20) + 1
    fall = (1 + math.cos(math.pi * step / total)) / 2
    return min(1, (step + 1) / warmup) * (0.05 + 0.95 * fall)


def backward(terms: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Add the gradient of the terms named `loss_…`, and give all terms with that sum as `loss`."""
    loss = torch.stack([term for name, term in terms.items() if name.startswith("loss_")]).sum()
    loss.backward()
    return {name: term.detach().float() for name, term in {**terms, "loss": loss}.items()}


@dataclass(kw_only=True)
class Loop[Batch]:
    """Gradient descent with a log and checkpoints. A resumed run equals an unbroken one."""

    name: str
    network: nn.Module
    optimizer: torch.optim.Optimizer
    """Each group's `lr` is its peak rate."""
    rate_setting: str
    """The setting to lower if it diverges."""
    seed: tuple[object, ...]
    epochs: int
    steps: int
    """In each epoch."""
    batches: Callable[[int, int], Iterable[Batch]]
    """An epoch's batches, from a given step of it on."""
    gradients: Callable[[Batch, np.random.Generator, float], Mapping[str, Tensor]]
    """From a batch, the step's generator and the epochs done, to what `backward` returns."""
    work: Path
    curves: Path | None = None
    """The folder for TensorBoard's event files, if not one in `work`."""
    validate: Callable[[Row], str] = lambda row: ""
    """Adds scores to the log's last row, and gives the reason to stop, if there is one."""
    validations: int = 1
    """In each epoch, once `warmup` epochs are over."""
    warmup: float = 0.0
    schedule: Callable[[int, int], float] = cosine
    clip: float = 0.0
    signed: bool = False
    """Whether the loss has either sign, as a policy's does, so that its size means nothing."""
    checkpoint_seconds: float = 60.0
    rows: list[Row] = field(default_factory=list)
    """The log, which may go on from an earlier loop's."""
    best: dict[str, Tensor] = field(default_factory=dict)
    """The weights that `validate` has kept. They are part of the checkpoint."""

    def run(self) -> str:
        """Train, from the checkpoint if there is one. Gives the reason for an early stop."""
        peaks = [group["lr"] for group in self.optimizer.param_groups]
        before = self.rows[-1] if self.rows else {"step": 0, "epoch": 0.0}
        sums, firsts = dict[str, Tensor](), dict[str, Tensor]()
        path = self.work / f"checkpoint-{self.name}.safetensors"
        extras = {"best": self.best, "sums": sums, "firsts": firsts}
        checkpoint = Checkpoint(path, self.network, self.optimizer, self.checkpoint_seconds, extras)
        saved = checkpoint.restore() or {"step": 0, "rows": self.rows, "stopped": ""}
        step, self.rows[:], stopped = saved["step"], saved["rows"], saved["stopped"]
        total = self.epochs * self.steps
        if stopped or step == total:
            return stopped
        curves = self.curves or self.work / "tensorboard"
        log.info(
            "%s: tensorboard --logdir %s", f"Resuming at step {step}" if step else "Curves", curves
        )
        with (
            SummaryWriter(str(curves / self.name), purge_step=before["step"] + step + 1) as writer,
            progress(None, f"Training ({self.name})", "steps", total, step) as bar,
        ):
            for batch in self._batches_from(step):
                for group, peak in zip(self.optimizer.param_groups, peaks, strict=True):
                    group["lr"] = peak * self.schedule(step, total)
                for name, term in self._step(batch, step, before["epoch"]).items():
                    sums[name] = sums.get(name, 0) + term
                    firsts.setdefault(name, sums[name])
                step += 1
                bar.update()
                validating = self._validates(step)
                if validating or step % LOG_STEPS == 0 or step == total:
                    row = self._log(
                        before["step"] + step, before["epoch"] + step / self.steps, sums
                    )
                    self._require_stable(row, firsts)
                    stopped = self.validate(row) if validating else ""
                    for name, value in _scalars(row):
                        writer.add_scalar(name, value, row["step"])
                    writer.flush()
                if validating or checkpoint.due():
                    checkpoint.save({"step": step, "rows": self.rows, "stopped": stopped})
                if stopped:
                    break
        return stopped

    def keep(self, weights: Mapping[str, Tensor]) -> None:
        """Copy some weights into `best`."""
        self.best |= {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}

    def _batches_from(self, step: int) -> Iterator[Batch]:
        for epoch in range(step // self.steps, self.epochs):
            first = max(0, step - epoch * self.steps)
            yield from islice(self.batches(epoch, first), self.steps - first)

    def _step(self, batch: Batch, step: int, epochs_before: float) -> Mapping[str, Tensor]:
        rng = np.random.default_rng(seed_step(*self.seed, step))
        self.network.train()
        self.optimizer.zero_grad()
        terms = self.gradients(batch, rng, epochs_before + step / self.steps)
        if self.clip:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.clip, foreach=True)
        self.optimizer.step()
        return terms

    def _validates(self, step: int) -> bool:
        due = step * self.validations // self.steps > (step - 1) * self.validations // self.steps
        return due and (step > self.warmup * self.steps or step == self.epochs * self.steps)

    def _log(self, step: int, epoch: float, sums: dict[str, Tensor]) -> Row:
        """Add a row with each term's mean since the last row, and empty `sums`."""
        count = step - (self.rows[-1]["step"] if self.rows else 0)
        rate = self.optimizer.param_groups[0]["lr"]
        row = {"phase": self.name, "step": step, "epoch": epoch, "learning_rate": rate}
        self.rows.append(row | {name: sums.pop(name).item() / count for name in sorted(sums)})
        return self.rows[-1]

    def _require_stable(self, row: Row, firsts: Mapping[str, Tensor]) -> None:
        first = {name: abs(firsts[name].item()) for name in row if name.startswith("loss_")}
        start = sum(first.values())
        if broken := [name for name in first if not math.isfinite(row[name])]:
            fault = f"{broken[0]} became NaN or infinite"
        elif not all(weight.isfinite().all() for weight in self.network.parameters()):
            fault = "a weight became NaN or infinite"
        elif not self.signed and row["loss"] > MAX_LOSS_FACTOR * start + MAX_LOSS_MARGIN:
            fault = f"its loss rose from {start:,.1f} to {row['loss']:,.1f}"
        else:
            return
        raise SyncapError(
            f"Training diverged: {fault} by step {row['step']}. Lower {self.rate_setting}."
        )


def _scalars(row: Row, prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _scalars(value, f"{prefix}{name}/")
        elif isinstance(value, float):
            yield prefix + name, value
