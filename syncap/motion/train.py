"""Fine-tuning TSN's spatial and temporal networks on the verbs mined from the captions."""

import copy
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from syncap.compute import mixed_precision, resolve_device
from syncap.errors import SyncapError
from syncap.models.tsn import FUSION, Normalisation, consensus, two_streams
from syncap.motion.labels import Labels, read_labels, scored
from syncap.motion.settings import MotionSettings
from syncap.motion.snippets import FIELDS, SnippetFolder
from syncap.motion.tsn import Tsn, repeatable
from syncap.motion.views import View, random_view, view_batches
from syncap.progress import log, progress
from syncap.storage.digests import stable_number
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tensors import read_tensors
from syncap.training.checkpoint import Checkpoint, seed_step
from syncap.training.schedule import cosine

NEW_LAYER_RATE = 10
"""The heads and the first convolution of the flow network learn this much faster."""
GRADIENT_NORM = 5.0


def train_motion(
    motions: Path, flow: Path, settings: MotionSettings, device: str, work: Path, out: Path
) -> None:
    """Write tsn/ and quality.json, from motions.parquet and the flow stage's folder.

    Each network is kept as it was at its least validation loss, or at the end if no validation
    clip has a label.
    """
    snippets = SnippetFolder(flow)
    labels = read_labels(motions, set(snippets.clip_ids()))
    tsn = _pretrained(settings, labels)
    tsn.networks.to(resolve_device(device))
    trainer = _Trainer(tsn, snippets, labels, settings, _optimizer(tsn.networks))
    history = trainer.fit(work / "checkpoint.safetensors")
    tsn.save(out / "tsn")
    quality = {
        STAMP_KEY: stamp(),
        "classes": len(labels.classes),
        "clips": {split: len(clips) for split, clips in labels.splits.items()},
        "chosen_epochs": {name: _chosen(history, name) for name in FUSION},
        **{split: trainer.score(split) for split in ("val", "test") if split in labels.splits},
        "epochs": history,
    }
    (out / "quality.json").write_text(json.dumps(quality, indent=1), encoding="utf-8")


def _pretrained(settings: MotionSettings, labels: Labels) -> Tsn:
    folder = settings.parts()[0].fetch()
    weights, _ = read_tensors(folder / "model.safetensors")
    seed_step(settings.seed, "heads")
    try:
        config = json.loads((folder / "config.json").read_bytes())
        architecture, inputs = config["architecture"], config.get("pretrained_cfg", config)
        rgb = Normalisation(**{name: inputs[name] for name in ("mean", "std") if name in inputs})
        networks = two_streams(architecture, rgb, FIELDS, len(labels.classes), settings.dropout)
        for network in networks.values():
            network.start_from(weights, labels.prior)
    except (KeyError, RuntimeError, ValueError) as error:
        raise SyncapError(
            f"[motion] model: {settings.model} is not a timm ResNet ({error!r:.200}). "
            f"Choose one such as {MotionSettings.model}."
        ) from error
    return Tsn(networks, architecture, rgb, settings.crop, labels.classes)


def _optimizer(networks: nn.ModuleDict) -> torch.optim.Optimizer:
    learning = {name: p for name, p in networks.named_parameters() if p.requires_grad}
    first = next(name for name in learning if name.startswith("temporal."))
    new = [learning.pop(name) for name in list(learning) if name == first or ".head." in name]
    groups = [
        {"params": [*learning.values()], "boost": 1},
        {"params": new, "boost": NEW_LAYER_RATE},
    ]
    return torch.optim.AdamW(groups, fused=True)


def _chosen(history: list[dict[str, Any]], name: str) -> int:
    """The epoch, counted from 1, whose weights the named network keeps."""
    if "val" not in history[-1]:
        return len(history)
    return min(history, key=lambda epoch: epoch["val"][name]["loss"])["epoch"]


@dataclass(frozen=True)
class _Trainer:
    tsn: Tsn
    snippets: SnippetFolder
    labels: Labels
    settings: MotionSettings
    optimizer: torch.optim.Optimizer

    @property
    def epoch_steps(self) -> int:
        return math.ceil(len(self.labels.splits["train"]) / self.settings.batch_size)

    def fit(self, path: Path) -> list[dict[str, Any]]:
        """Train, or go on from the checkpoint at `path`. Returns each epoch's scores."""
        networks, best = self.tsn.networks, copy.deepcopy(self.tsn.networks)
        checkpoint = Checkpoint(path, nn.ModuleList([networks, best]), self.optimizer)
        position = checkpoint.restore() or {"step": 0, "history": []}
        step, history = position["step"], position["history"]
        total = self.settings.epochs * self.epoch_steps
        with progress(None, "Training TSN", "steps", total, step) as bar:
            while len(history) < self.settings.epochs:
                for clip_ids, views in self._batches(len(history), step):
                    self._learn(clip_ids, views, step, total)
                    step += 1
                    bar.update()
                    if checkpoint.due():
                        checkpoint.save({"step": step, "history": history})
                history.append({"epoch": len(history) + 1})
                if "val" in self.labels.splits:
                    history[-1]["val"] = self.score("val")
                    log.debug("TSN: %s", history[-1])
                for name in networks:
                    if _chosen(history, name) == len(history):
                        best[name].load_state_dict(networks[name].state_dict())
        networks.load_state_dict(best.state_dict())
        return history

    def _batches(self, epoch: int, step: int) -> Iterator[tuple[Sequence[str], View]]:
        """What is left of an epoch at `step`."""
        settings = self.settings

        def view(clip_id: str) -> View:
            rng = np.random.default_rng(stable_number(settings.seed, epoch, clip_id, "view"))
            flip = settings.flip and not self.labels.is_sided(clip_id)
            return random_view(self.snippets[clip_id], settings.crop, flip, rng)

        clip_ids = self.labels.splits["train"]
        order = sorted(clip_ids, key=lambda clip_id: stable_number(settings.seed, epoch, clip_id))
        done = (step - epoch * self.epoch_steps) * settings.batch_size
        return view_batches(view, order[done:], settings.batch_size)

    def _learn(self, clip_ids: Sequence[str], views: View, step: int, total: int) -> None:
        seed_step(self.settings.seed, step)
        for group in self.optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * group["boost"] * cosine(step, total)
        targets = torch.stack([self.labels.splits["train"][clip_id] for clip_id in clip_ids])
        targets = targets.to(next(self.tsn.networks.parameters()).device)
        self.tsn.networks.train()
        self.optimizer.zero_grad()
        with repeatable():
            with mixed_precision(str(targets.device)):
                logits = [reading.logits.float() for reading in self.tsn(views).values()]
            loss = torch.stack([functional.cross_entropy(one, targets) for one in logits]).sum()
            loss.backward()
        if not loss.isfinite():
            raise SyncapError(
                f"The motion network's loss is {loss.item()} at step {step + 1}. "
                "Lower [motion] learning_rate."
            )
        for network in self.tsn.networks.values():
            nn.utils.clip_grad_norm_(network.parameters(), GRADIENT_NORM)
        self.optimizer.step()

    def score(self, split: str) -> dict[str, dict[str, float]]:
        """Each network and their consensus, beside always naming the commonest class."""
        clips = self.labels.splits[split]
        targets = torch.stack(list(clips.values()))
        read = [[one[n].logits for n in FUSION] for one in self.tsn.read(self.snippets, [*clips])]
        logits = dict(zip(FUSION, map(torch.stack, zip(*read, strict=True)), strict=True))
        logits["consensus"] = consensus(logits)
        logits["commonest"] = self.labels.prior.log().expand_as(targets)
        return {name: scored(values, targets) for name, values in logits.items()}
