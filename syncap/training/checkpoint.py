"""Checkpoints for any training loop: weights, optimiser and position in one safetensors file."""

import time
from collections.abc import Mapping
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


class Checkpoint:
    """The state of one loop, kept in `path`. The loop's own position is any JSON object."""

    def __init__(
        self, path: Path, network: nn.Module, optimizer: torch.optim.Optimizer, seconds: float = 60
    ) -> None:
        self.path, self.network, self.optimizer, self.seconds = path, network, optimizer, seconds
        self._saved_at = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.seconds

    def save(self, position: Mapping[str, Any]) -> None:
        tensors = self.network.state_dict(prefix="network/")
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{key}": value for key, value in state.items()}
        write_tensors(tensors, self.path, position=position)
        self._saved_at = time.monotonic()

    def restore(self) -> dict[str, Any] | None:
        """Load the weights and the optimiser, and return the position; None if nothing is saved.

        Learning rates are not stored: set them from the step's number.
        """
        if not self.path.exists():
            return None
        tensors, facts = read_tensors(self.path)
        weights, states = {}, dict[int, dict[str, Tensor]]()
        for name, tensor in tensors.items():
            owner, _, key = name.partition("/")
            if owner == "network":
                weights[key] = tensor
            else:
                index, _, key = key.partition("/")
                states.setdefault(int(index), {})[key] = tensor
        self.network.load_state_dict(weights)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": states})
        return facts["position"]
