"""What `--workers N` needs beyond Luigi: a share of the cores, a device, and no orphans."""

import multiprocessing
import os
import signal
import tempfile
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from syncap.compute import resolve_device, thread_count
from syncap.tasks.scheduling import set_up_log


@dataclass(frozen=True)
class Workers:
    """The processes in which one command's tasks run."""

    count: int
    parent: int
    """The id of the process that schedules the tasks."""

    def share_cores(self) -> None:
        """Divide the cores among the workers, unless the user has set each one's threads."""
        if self.count > 1:
            os.environ.setdefault("OMP_NUM_THREADS", str(max(1, thread_count() // self.count)))

    def enter(self) -> None:
        """In a task's own process: log as the command does, and end with it or at Ctrl-C."""
        # Not os.getppid(): that is the fork server, which lives as long as any of its children.
        if os.getpid() == self.parent or not (parent := multiprocessing.parent_process()):
            return

        def watch() -> None:
            parent.join()
            os._exit(1)

        set_up_log()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        threading.Thread(target=watch, daemon=True).start()

    def device(self, name: str) -> str:
        """With several workers and several GPUs, tasks that run together get different ones."""
        if self.count == 1 or name not in ("auto", "cuda") or resolve_device(name) == "cpu":
            return name
        import torch

        return f"cuda:{_slot(self.parent)[0] % torch.cuda.device_count()}"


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
