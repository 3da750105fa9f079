"""The motion classes that TSN learns, and how well it names them."""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from syncap.errors import SyncapError
from syncap.storage.tables import read_table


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
