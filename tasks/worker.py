"""What `--workers N` needs beyond Luigi: a share of the cores, a device, and no orphans."""

import multiprocessing
import os
import signal
import tempfile
import threading
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from syncap.compute import resolve_device, thread_count


def share_cores(workers: int) -> None:
    """Divide the cores among the workers, unless the user has set each one's threads."""
    if workers > 1:
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, thread_count() // workers)))


def follow_parent() -> None:
    """End this task's process when Luigi's own ends, or at Ctrl-C. No artifact is harmed."""
    # Not os.getppid(): that is the fork server, which lives as long as any of its children.
    if not (parent := multiprocessing.parent_process()):
        return

    def watch() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def device(name: str, parent: int, workers: int) -> str:
    """With several workers and several GPUs, tasks that run together get different ones."""
    if workers == 1 or name not in ("auto", "cuda") or resolve_device(name) == "cpu":
        return name
    import torch

    return f"cuda:{_slot(parent)[0] % torch.cuda.device_count()}"


@cache
def _slot(parent: int) -> tuple[int, FileLock]:
    """The lowest number that no other task of this command holds, kept until the process ends."""
    number = 0
    while True:
        held = FileLock(Path(tempfile.gettempdir(), f"syncap-{os.getuid()}-{parent}-{number}"))
        try:
            held.acquire(blocking=False)
        except Timeout:
            number += 1
        else:
            return number, held
