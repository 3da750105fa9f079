"""Decoding clips in child processes, so that a file that hangs or crashes costs only itself."""

import os
import pickle
import signal
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from syncap.compute import thread_count
from syncap.errors import SyncapError
from syncap.storage.rejects import Reject
from syncap.video.clip import CRASHED, TIMED_OUT, Clip
from syncap.video.sampling import Sampler

_MAX_THREADS = 8


def decode_clips[Result](
    clips: Sequence[Clip], sampler: Sampler[Result], *, timeout: float = 60.0, workers: int = 1
) -> Generator[tuple[Clip, Result | Reject]]:
    """Each clip with what `sampler` makes of it, or with the reason why it has no frames.

    Files come in the order of their first clips, and each is decoded once for all its clips.
    Each of the `workers` processes works one clip ahead of the caller. `timeout` is the number
    of seconds that one may go without progress.
    """
    by_file: dict[Path, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_file[clip.path].append(clip)
    files = list(by_file.values())
    workers = min(workers, len(files))
    with ExitStack() as stack:
        decoders = []
        for first in range(workers):
            threads = min(max(1, thread_count() // workers), _MAX_THREADS)
            decoder = _Decoder(files[first::workers], sampler, timeout, threads)
            decoders.append(stack.enter_context(closing(decoder)))
        for decoder in decoders:
            decoder.send_job()
        for position in range(len(files)):
            yield from decoders[position % workers].next_file()


class _Decoder:
    """A child process with its share of the files. One that dies is replaced.

    It is a fresh interpreter: a fork would inherit CUDA and thread pools, and `multiprocessing`
    would run the user's script again.
    """

    def __init__(
        self, files: list[list[Clip]], sampler: Sampler[Any], timeout: float, threads: int
    ) -> None:
        self._files = deque(files)
        self._sampler, self._timeout, self._threads = sampler, timeout, threads
        self._start()

    def _start(self) -> None:
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "syncap.video.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": search_path, "OMP_NUM_THREADS": str(self._threads)},
            process_group=0,  # Ctrl-C goes to the parent alone, which then ends the child.
        )

    def send_job(self) -> None:
        job = self._sampler, list(self._files), self._timeout, self._threads
        with suppress(BrokenPipeError), self._process.stdin as pipe:  # `next_file` reports a death.
            pickle.dump(job, pipe)

    def next_file(self) -> Iterator[tuple[Clip, Any]]:
        waiting = dict(enumerate(self._files.popleft()))
        while waiting:
            try:
                kind, number, value = pickle.load(self._process.stdout)
            except EOFError, pickle.UnpicklingError:
                fault = self._replace()
                yield from ((clip, _reject(clip, *fault)) for clip in waiting.values())
                return
            if kind == "error":
                raise RuntimeError(f"The decoder's process failed:\n{value}")
            clip = waiting.pop(number)
            yield clip, _reject(clip, *value) if kind == "fault" else value

    def _replace(self) -> tuple[str, str]:
        """Go on with the next file in a new process, and say what ended the last."""
        status = self._process.wait()
        if status >= 0:
            raise SyncapError("The video decoder can't start; see its error above. Reinstall av.")
        self.close()
        if self._files:
            self._start()
            self.send_job()
        if status == -signal.SIGALRM:
            return TIMED_OUT, f"no progress for {self._timeout:g} s"
        return CRASHED, str(signal.strsignal(-status))

    def close(self) -> None:
        with self._process:
            self._process.kill()


def _reject(clip: Clip, reason: str, detail: str) -> Reject:
    name = os.fsencode(clip.path.name).decode(errors="replace")
    return Reject("clip", clip.key, reason, f"{name}: {detail}")
