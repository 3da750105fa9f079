"""The `[train]` section, and what a system asks of its batches."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from syncap.setting import setting


class Needs(NamedTuple):
    """What a system wants to be given, beyond the streams and the words."""

    exemplars: bool = False
    """In training, each caption comes with an exemplar from the training pool."""
    spelling: bool = False
    tags: bool = False
    syntax: bool = False
    """In training, sentences come with their bracket syntax tokens."""
    replacement: float = 0.0
    """In training, the chance that a word of the spelling gives way to another with its tag."""
    replacement_power: float = 0.0
    """Replacements are drawn in proportion to their count to this power: 0 is uniform."""


@dataclass(frozen=True)
class TrainSettings:
    """How every trained system learns."""

    epochs: int = setting(10, "The most passes over the training captions.", low=0)
    seed: int = setting(0, "Seeds the weights, the batches and dropout.", low=0)
    batch_size: int = setting(64, "Captions in a step.", low=1)
    epoch_steps: int | None = setting(
        None, "End each epoch after this many steps, for a trial. Empty: a whole pass.", low=1
    )
    optimizer: Literal["adamw", "adam"] = setting(
        "adamw", "adamw decays the weights directly; adam adds the decay to the gradient."
    )
    learning_rate: float = setting(1e-3, "The highest learning rate.", low=0)
    schedule: Literal["cosine", "constant"] = setting(
        "cosine", "cosine warms up, then falls to a twentieth by the last epoch."
    )
    weight_decay: float = setting(0.01, "Weight decay.", low=0)
    gradient_clip: float = setting(5.0, "The largest norm of a step's gradient; 0 is none.", low=0)
    mixed_precision: bool = setting(
        True, "Multiply in bfloat16 on a GPU or CPU that has it. The weights stay float32."
    )
    patience: int = setting(
        4, "Stop after this many epochs with no better validation score; 0 never stops.", low=0
    )
    validations: int = setting(1, "Validations in each epoch.", low=1)
    validation_size: int = setting(500, "The most captions written in a validation.", low=1)
    self_critical_epochs: int = setting(
        0, "Further epochs that raise CIDEr-D directly, from the best weights so far.", low=0
    )
    self_critical_rate: float = setting(1e-4, "The highest learning rate in those epochs.", low=0)
    self_critical_samples: int = setting(5, "Captions sampled for each clip in them.", low=2)
    self_critical_anchor: float = setting(
        0.05, "The weight that the system's own losses keep in them.", low=0
    )
    start_from: Path | None = setting(
        None,
        "A model folder to fine-tune. Its vocabulary is kept.",
        affects="nothing",  # The plan fingerprints the folder's weights, not its path.
    )
    checkpoint_seconds: float = setting(
        60.0, "The time between checkpoints.", low=0, affects="nothing"
    )
