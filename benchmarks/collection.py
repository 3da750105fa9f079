"""Collections and long videos: `vlm` over real clips, variety, and splitting into scenes."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av


def join_clips(videos: Sequence[Path], out: Path) -> list[float]:
    """Write the videos one after another, at 320×240 and 25 frames a second; return the joins."""
    starts, written = [], 0
    with av.open(out, "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"preset": "veryfast"})
        stream.width, stream.height = 320, 240
        for video in videos:
            starts.append(written / 25)
            with av.open(video) as source:
                rate, first = source.streams.video[0].guessed_rate, written
                for number, frame in enumerate(source.decode(video=0), 1):
                    image = frame.to_ndarray(width=320, height=240, format="yuv420p")
                    while written - first < number * 25 / rate:
                        copy = av.VideoFrame.from_ndarray(image, "yuv420p")
                        copy.pts, copy.time_base = written, Fraction(1, 25)
                        container.mux(stream.encode(copy))
                        written += 1
        container.mux(stream.encode(None))
    return starts[1:]
