"""The decoder's process. It reads one job from standard input and answers clip by clip."""

import ctypes
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import av

from syncap.video.clip import CRASHED, INACCESSIBLE, Clip
from syncap.video.container import Unusable
from syncap.video.reader import Outcome, Reader

_PR_SET_PDEATHSIG = 1


def main() -> None:
    """Answer with ("result" | "fault", a clip's number in its file, value), or with "error"."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(sys.argv[1]):
        return
    # The kernel acts on these two, so they end the process even while native code is stuck.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    set_deadline = partial(signal.setitimer, signal.ITIMER_REAL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def answer(*message: Any) -> None:
        pickle.dump(message, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    try:
        sampler, files, timeout, threads = pickle.load(sys.stdin.buffer)
        alive = partial(set_deadline, timeout)
        for clips in files:
            alive()
            for number, outcome in _outcomes(Reader(clips[0].path, sampler, threads, alive), clips):
                set_deadline(0)
                if isinstance(outcome, Unusable):
                    answer("fault", number, outcome.args)
                else:
                    answer("result", number, sampler.finish(outcome))
                alive()
    except Exception:  # A fault of the program, not of a file.
        set_deadline(0)
        answer("error", 0, traceback.format_exc())


def _outcomes(reader: Reader, clips: Sequence[Clip]) -> Iterator[Outcome]:
    """Exactly one outcome for each clip, whatever is wrong with the file."""
    waiting = set(range(len(clips)))
    try:
        for number, outcome in reader.read(clips):
            waiting.remove(number)
            yield number, outcome
        return
    except Unusable as error:
        fault = error
    except MemoryError:
        fault = Unusable(CRASHED, "out of memory")
    except av.FFmpegError as error:
        fault = Unusable("unreadable video", f"not a video that FFmpeg reads ({error.strerror})")
    except OSError as error:
        fault = Unusable(INACCESSIBLE, error.strerror)
    except Exception as error:  # What PyAV makes of a damaged file has no common base.
        fault = Unusable(CRASHED, repr(error))
    yield from ((number, fault) for number in sorted(waiting))


if __name__ == "__main__":
    main()
