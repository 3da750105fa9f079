"""These are in `syncap.training_loop`."""

from syncap.training_loop import Checkpoint, seed_step

__all__ = ["Checkpoint", "seed_step"]
