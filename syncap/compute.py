"""The device and the cores that this process may use. Neither enters a fingerprint."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from syncap.errors import SyncapError


def thread_count() -> int:
    """This process's share of the cores: `OMP_NUM_THREADS`, or else all that it may run on."""
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(share):
        return int(share)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_bfloat16(device: str) -> bool:
    """Whether the device has instructions for bfloat16."""
    import torch

    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def mixed_precision(device: str, wanted: bool = True) -> AbstractContextManager[Any]:
    """For training: matrix products in bfloat16, where the device has instructions for them."""
    import torch

    kind = torch.device(device).type
    return (
        torch.autocast(kind, torch.bfloat16) if wanted and has_bfloat16(device) else nullcontext()
    )


def resolve_device(name: str) -> str:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device that exists."""
    if name == "cpu":
        return name
    import torch

    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name == "auto":
        return "cuda" if present else "cpu"
    if name in present or (name == "cuda" and present):
        return name
    raise SyncapError(
        f"The device '{name}' is not on this machine. "
        f"Set [run] device or --device to one of: {', '.join(['auto', 'cpu', *present])}."
    )
