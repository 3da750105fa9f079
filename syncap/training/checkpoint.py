"""Checkpoints for any training loop: weights, optimiser and position in one safetensors file."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from syncap.errors import SyncapError
from syncap.storage.atomic import atomic
from syncap.storage.digests import stable_number
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp


def seed_step(*position: object) -> int:
    """Seed torch from a seed and a step number, so that no generator's state needs saving.

    Returns the number, to seed the step's numpy generator with.
    """
    number = stable_number(*position)
    torch.manual_seed(number)
    return number


def write_tensors(tensors: Mapping[str, Tensor], path: Path, **facts: Any) -> None:
    """Write tensors whole, with `facts` in their stamp. Tied weights are stored apart."""
    copies = {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }
    with atomic(path) as draft:
        draft.write_bytes(save(copies, {STAMP_KEY: json.dumps(stamp(**facts))}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors of a file, and its stamp."""
    try:
        with safe_open(path, "pt") as file:
            facts = read_stamp((file.metadata() or {}).get(STAMP_KEY), path)
            return {name: file.get_tensor(name).clone() for name in file.keys()}, facts  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise SyncapError(
            f"Can't read {path}: {error}. Copy it again, or delete it and train again."
        ) from error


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
