"""Fine-tuning TSN's spatial and temporal networks on the verbs mined from the captions."""

import json
import math
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from syncap.compute import mixed_precision, resolve_device
from syncap.errors import SyncapError
from syncap.models.tsn import SPATIAL_SHARE, Normalisation, consensus, two_streams
from syncap.motion.settings import MotionSettings
from syncap.motion.snippets import FIELDS, SnippetFolder
from syncap.motion.tsn import Tsn, repeatable
from syncap.motion.views import View, random_view, view_batches
from syncap.storage.digests import stable_number
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import read_table
from syncap.storage.tensors import read_tensors
from syncap.training_loop import Loop, Row, backward, seed_step

NEW_LAYER_RATE = 10
"""The heads and the first convolution of the flow network learn this much faster."""
GRADIENT_NORM = 5.0


@dataclass(frozen=True)
class Labels:
    """Soft labels: a clip's weight on a class is the share of its captions with that verb."""

    classes: list[str]
    splits: Mapping[str, Mapping[str, Tensor]]
    """split → clip id → (classes,), summing to 1. A split with no labelled clip is absent."""

    @property
    def prior(self) -> Tensor:
        """Each class's share of the training clips."""
        return torch.stack(list(self.splits["train"].values())).mean(0)

    def is_sided(self, clip_id: str) -> bool:
        """Whether a mirror would make one of a training clip's classes wrong, as in "move left"."""
        own = self.splits["train"][clip_id].nonzero()[:, 0].tolist()
        return any(self.classes[index].split()[-1] in ("left", "right") for index in own)


def read_labels(motions: Path, clip_ids: Container[str]) -> Labels:
    """The labels in motions.parquet of the given clips. The training clips decide the classes."""
    rows = [row for row in read_table(motions).to_pylist() if row["clip_id"] in clip_ids]
    classes = sorted({row["label"] for row in rows if row["split"] == "train"})
    if not classes:
        raise SyncapError(
            "The motion network has nothing to learn: no training clip with optical flow has a "
            "caption with a verb. Add such captions, or choose systems that read no motion."
        )
    column = {label: index for index, label in enumerate(classes)}
    splits: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for row in rows:
        if row["label"] in column:
            weights = splits[row["split"]].setdefault(row["clip_id"], torch.zeros(len(classes)))
            weights[column[row["label"]]] = row["weight"]
    return Labels(
        classes,
        {
            split: {clip_id: weights / weights.sum() for clip_id, weights in sorted(clips.items())}
            for split, clips in splits.items()
        },
    )


def scored(logits: Tensor, targets: Tensor) -> dict[str, float]:
    """How well `logits` name `targets`, both (clips, classes).

    `accuracy` asks for a clip's heaviest class, and `mentioned` for any of its classes.
    """
    chosen = targets.gather(1, logits.argmax(1, keepdim=True))[:, 0]
    return {
        "accuracy": (chosen == targets.amax(1)).double().mean().item(),
        "mentioned": (chosen > 0).double().mean().item(),
        "loss": functional.cross_entropy(logits, targets).item(),
    }


def best_spatial_share(logits: Mapping[str, Tensor], targets: Tensor) -> float:
    """The share, in tenths, at which the networks' consensus has the least loss."""
    shares = [SPATIAL_SHARE, *(tenths / 10 for tenths in range(11))]
    return min(shares, key=lambda share: scored(consensus(logits, share), targets)["loss"])


def train_motion(
    motions: Path,
    flow: Path,
    settings: MotionSettings,
    device: str,
    work: Path,
    out: Path,
    curves: Path | None = None,
) -> None:
    """Write tsn/ and quality.json, from motions.parquet and the flow stage's folder.

    Validation loss chooses each network's epoch, and then their shares of the consensus. If no
    validation clip has a label, those are the last epoch and the paper's shares.
    """
    snippets = SnippetFolder(flow)
    labels = read_labels(motions, set(snippets.clip_ids()))
    tsn = _pretrained(settings, labels)
    tsn.networks.to(resolve_device(device))
    history = _fit(tsn, snippets, labels, settings, work, curves)
    held_out = {s: _read(tsn, snippets, labels, s) for s in ("val", "test") if s in labels.splits}
    if "val" in held_out:
        tsn = replace(tsn, spatial_share=best_spatial_share(*held_out["val"]))
    tsn.save(out / "tsn")
    quality = {
        STAMP_KEY: stamp(),
        "classes": len(labels.classes),
        "clips": {split: len(clips) for split, clips in labels.splits.items()},
        "chosen_epochs": {name: _chosen(history, name) for name in tsn.networks},
        "spatial_share": tsn.spatial_share,
        **{split: _score(tsn, labels, *read) for split, read in held_out.items()},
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


def _optimizer(networks: nn.ModuleDict, rate: float) -> torch.optim.Optimizer:
    learning = {name: p for name, p in networks.named_parameters() if p.requires_grad}
    first = next(name for name in learning if name.startswith("temporal."))
    new = [learning.pop(name) for name in list(learning) if name == first or ".head." in name]
    groups = [{"params": [*learning.values()]}, {"params": new, "lr": NEW_LAYER_RATE * rate}]
    return torch.optim.AdamW(groups, rate, fused=True)


def _chosen(history: list[Row], name: str) -> int:
    """The epoch, counted from 1, whose weights the named network keeps."""
    if "val" not in history[-1]:
        return len(history)
    return min(history, key=lambda epoch: epoch["val"][name]["loss"])["epoch"]


def _fit(
    tsn: Tsn,
    snippets: SnippetFolder,
    labels: Labels,
    settings: MotionSettings,
    work: Path,
    curves: Path | None,
) -> list[Row]:
    """Leave each network at its best, and return each epoch's scores."""
    targets, device = labels.splits["train"], next(tsn.networks.parameters()).device

    def batches(epoch: int, first: int) -> Iterator[tuple[Sequence[str], View]]:
        def view(clip_id: str) -> View:
            rng = np.random.default_rng(stable_number(settings.seed, epoch, clip_id, "view"))
            flip = settings.flip and not labels.is_sided(clip_id)
            return random_view(snippets[clip_id], settings.crop, flip, rng)

        order = sorted(targets, key=lambda clip_id: stable_number(settings.seed, epoch, clip_id))
        return view_batches(view, order[first * settings.batch_size :], settings.batch_size)

    def gradients(batch: tuple[Sequence[str], View], *_: object) -> dict[str, torch.Tensor]:
        clip_ids, views = batch
        wanted = torch.stack([targets[clip_id] for clip_id in clip_ids]).to(device)
        with repeatable():
            with mixed_precision(str(device)):
                logits = {f"loss_{name}": one.logits.float() for name, one in tsn(views).items()}
            terms = backward({n: functional.cross_entropy(x, wanted) for n, x in logits.items()})
        for network in tsn.networks.values():
            nn.utils.clip_grad_norm_(network.parameters(), GRADIENT_NORM)
        return terms

    def history() -> list[Row]:
        ends = (row for row in loop.rows if row["step"] % loop.steps == 0)
        return [row | {"epoch": epoch} for epoch, row in enumerate(ends, 1)]

    def validate(row: Row) -> str:
        if "val" in labels.splits:
            row["val"] = _score(tsn, labels, *_read(tsn, snippets, labels, "val"))
        for name, network in tsn.networks.items():
            if _chosen(history(), name) == row["epoch"]:
                loop.keep(network.state_dict(prefix=f"{name}."))
        return ""

    loop = Loop(
        name="TSN",
        network=tsn.networks,
        optimizer=_optimizer(tsn.networks, settings.learning_rate),
        rate_setting="[motion] learning_rate",
        seed=(settings.seed,),
        epochs=settings.epochs,
        steps=math.ceil(len(targets) / settings.batch_size),
        batches=batches,
        gradients=gradients,
        work=work,
        curves=curves,
    )
    replace(loop, validate=validate).run()  # On a copy, so that no cycle keeps the files open.
    tsn.networks.load_state_dict(loop.best)
    return history()


def _read(
    tsn: Tsn, snippets: SnippetFolder, labels: Labels, split: str
) -> tuple[dict[str, Tensor], Tensor]:
    """Each network's logits for a split's clips, and their labels."""
    clips = labels.splits[split]
    read = [{name: one[name].logits for name in one} for one in tsn.read(snippets, [*clips])]
    logits = {name: torch.stack([one[name] for one in read]) for name in tsn.networks}
    return logits, torch.stack(list(clips.values()))


def _score(tsn: Tsn, labels: Labels, logits: Mapping[str, Tensor], targets: Tensor) -> Row:
    """Each network and their consensus, beside always naming the commonest class."""
    others = {
        "consensus": consensus(logits, tsn.spatial_share),
        "commonest": labels.prior.log().expand_as(targets),
    }
    return {name: scored(values, targets) for name, values in {**logits, **others}.items()}
