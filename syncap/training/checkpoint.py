"""Checkpoints for any training loop: weights, optimiser and position in one safetensors file."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from syncap.storage.digests import stable_number
from syncap.storage.tensors import read_tensors, write_tensors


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
