"""The device and the cores that this process may use. Neither enters a fingerprint."""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

from syncap.errors import SyncapError
from syncap.progress import log

_MOST_SIDE_BY_SIDE = 4
"""More would take more memory, and wait for the interpreter's lock."""
_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


def thread_count() -> int:
    """This process's share of the cores: `OMP_NUM_THREADS`, or else all that it may run on."""
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(share):
        return int(share)
    return os.process_cpu_count() or 1


def side_by_side[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], device: str
) -> list[Result]:
    """`work` on each item. On a CPU, several at once share out torch's threads.

    That scales better than giving all threads to one item, most of whose operations are small.
    """
    torch = import_torch()
    threads = torch.get_num_threads()
    workers = min(len(items), threads, _MOST_SIDE_BY_SIDE)
    if device != "cpu" or workers < 2:
        return list(map(work, items))
    cancelled = threading.Event()

    def start() -> None:
        torch.set_num_threads(threads // workers)
        _cancelled.set(cancelled)

    pool = ThreadPoolExecutor(workers, initializer=start)
    try:
        return list(pool.map(work, items))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def stop_if_cancelled() -> None:
    """Long work in `side_by_side` calls this often, since Ctrl-C reaches only the main thread."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CancelledError


def has_bfloat16(device: str) -> bool:
    """Whether the device has instructions for bfloat16."""
    if device.startswith("cuda"):
        return import_torch().cuda.is_bf16_supported(including_emulation=False)
    return import_torch().cpu.get_capabilities().get("avx512_bf16", False)


def mixed_precision(device: str, wanted: bool = True) -> AbstractContextManager[Any]:
    """Matrix products in bfloat16, where the device has instructions for them."""
    if not (wanted and has_bfloat16(device)):
        return nullcontext()
    return import_torch().autocast(device.partition(":")[0], import_torch().bfloat16)


def resolve_device(name: str) -> str:
    """Turn `auto`, `cpu`, `cuda` or `cuda:N` into a device that works."""
    if name == "cpu":
        return name
    present = [f"cuda:{index}" for index in range(import_torch().cuda.device_count())]
    if present and (fault := _cuda_fault()):
        if name != "auto":
            raise SyncapError(
                f"The device '{name}' can't be used: {fault}\n"
                "Update NVIDIA's driver, or set [run] device or --device to cpu."
            )
        _warn_once(f"The GPU can't be used, so the CPU does the work: {fault}")
        return "cpu"
    if name == "auto":
        return "cuda" if present else "cpu"
    if name in present or (name == "cuda" and present):
        return name
    raise SyncapError(
        f"The device '{name}' is not on this machine. "
        f"Set [run] device or --device to one of: {', '.join(['auto', 'cpu', *present])}."
    )


@cache
def _cuda_fault() -> str:
    """Why CUDA does not start, or nothing. Kept, since torch gives the cause only once."""
    with warnings.catch_warnings(record=True, action="always") as said:
        if import_torch().cuda.is_available():
            return ""
    return str(said[0].message) if said else "CUDA does not start."


def import_torch() -> Any:
    """torch, for the modules that planning and ONNX Runtime's stages import without needing it."""
    import torch

    return torch


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
