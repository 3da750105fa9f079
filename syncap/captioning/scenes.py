"""Finding a video's length and its cuts, in one pass that keeps a number for each frame.

It runs as a child process, so that a file that hangs or crashes the decoder costs only itself.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.lib.stride_tricks import sliding_window_view

from syncap.progress import progress
from syncap.video.clip import CRASHED, INACCESSIBLE, TIMED_OUT
from syncap.video.container import Unusable, demux, open_video
from syncap.video.timeline import Clock, scan

_THUMBNAIL = 32, 18
_LEAST_CHANGE = 20
"""At a cut, the thumbnail's values change by at least this much on average, out of 255."""
_LEAST_RATIO, _NEARBY_SECONDS = 2.5, 0.4
"""That is also this many times the change at the frames nearby."""
_TIMEOUT = 60
_UNSPECIFIED = 2


class Shots(NamedTuple):
    duration: float
    cuts: list[float]
    """The time of each shot's first frame, the clearest cut first."""


def find_shots(video: Path, find_cuts: bool) -> Shots:
    """Read through a file. Without `find_cuts`, nothing is decoded. It may raise `Unusable`."""
    if video.is_dir():
        raise Unusable("no times", "a folder of frames can't be split or given subtitles")
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    child: Any = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, video, "cuts" if find_cuts else "length"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": search_path},
        process_group=0,  # Ctrl-C goes to the parent alone, which then ends the child.
    )
    with child, progress(None, "Finding scenes", "frames") as bar:
        try:
            for kind, *values in map(json.loads, child.stdout):
                if kind == "shots":
                    return Shots(*values)
                if kind == "fault":
                    raise Unusable(*values)
                done, bar.total = values
                bar.update(done - bar.n)
            hung = child.wait() == -signal.SIGALRM
            raise Unusable(TIMED_OUT if hung else CRASHED)
        finally:
            child.kill()


def cut_frames(changes: np.ndarray, rate: float) -> np.ndarray:
    """The frames that differ from the one before far more than those nearby do, clearest first.

    Fast motion raises the neighbours too. Their second greatest change is the measure, since
    the greatest may be another cut, and a mean would count repeated frames.
    """
    reach = min(max(round(_NEARBY_SECONDS * rate), 2), 50)
    (jumps,) = np.nonzero(changes >= _LEAST_CHANGE)
    windows = sliding_window_view(np.pad(changes, reach), 2 * reach + 1)[jumps]
    nearby = np.sort(np.delete(windows, reach, axis=1))[:, -2]
    order = np.argsort(nearby - changes[jumps], kind="stable")
    return jumps[order][(changes[jumps] >= _LEAST_RATIO * nearby)[order]]


def _shots(video: Path, find_cuts: bool, alive: Callable[[], object]) -> Shots:
    found = scan(video, alive)
    stamps, changes = found.stamps(), []
    if find_cuts:
        total, stamps, last = len(stamps), [], None
        for stamp, thumbnail in _thumbnails(video, found.track, alive):
            stamps.append(stamp)
            changes.append(0 if last is None else np.abs(thumbnail - last).mean())
            last = thumbnail
            if len(stamps) % 100 == 0:
                _answer("progress", len(stamps), total)
    if not (times := found.seconds(stamps)):
        raise Unusable("unreadable video", "no frame can be decoded")
    cuts = cut_frames(np.array(changes), found.rate).tolist() if find_cuts else []
    return Shots(times[-1] + 1 / found.rate, [times[frame] for frame in cuts])


def _thumbnails(
    video: Path, track: int, alive: Callable[[], object]
) -> Iterator[tuple[int | None, np.ndarray]]:
    """Each frame's timestamp and thumbnail. Damaged packets are passed over."""
    shrink = VideoReformatter().reformat
    with open_video(video, track, threads=0) as (container, stream):
        clock = Clock(container, stream)
        for packet in demux(container, stream):
            alive()
            clock.correct(packet)
            frames = []
            if packet.size or packet.dts is None:
                with suppress(av.FFmpegError):
                    frames = stream.decode(packet)
            for frame in frames:
                frame.colorspace = _UNSPECIFIED  # FFmpeg's scaler refuses some, and none matters.
                small = shrink(frame, *_THUMBNAIL, "rgb24", interpolation="AREA", threads=1)
                yield frame.pts, small.to_ndarray().astype(np.int16)


def _answer(*message: Any) -> None:
    print(json.dumps(message), flush=True)


def _main(video: str, wanted: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # It ends with its parent.
    signal.alarm(_TIMEOUT)
    try:
        _answer("shots", *_shots(Path(video), wanted == "cuts", lambda: signal.alarm(_TIMEOUT)))
    except Unusable as fault:
        _answer("fault", *fault.args)
    except av.FFmpegError as error:
        _answer("fault", "unreadable video", f"not a video that FFmpeg reads ({error.strerror})")
    except OSError as error:
        _answer("fault", INACCESSIBLE, error.strerror)


if __name__ == "__main__":
    _main(*sys.argv[1:])
