"""Named tensors in a stamped safetensors file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from syncap.errors import SyncapError
from syncap.storage.atomic import atomic
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp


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
