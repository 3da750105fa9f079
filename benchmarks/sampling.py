"""Thirty frames of a long 720p video, beside decoding all of it."""

import tempfile
from collections.abc import Iterator
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from typing import Literal

import av
import numpy as np

from benchmarks.harness import Case
from syncap.compute import thread_count
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.decoding import decode_clips

RATE = 30
GROUP = 250
"""Frames from one key frame to the next: x264's default, and the hardest in common use."""
CROPS = CentreCrops(30, 299, 299, 0.8975, "bicubic", squash=False)


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    minutes = 2 if size == "small" else 10
    frames = minutes * 60 * RATE
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "long.mp4")
        _write_long_video(data / "activitynet" / "videos" / "v_ZNVhz7ctTq0.mp4", video, frames)
        yield Case(
            f"sampling a {minutes}-minute 720p video",
            "minutes",
            minutes,
            lambda: dict(decode_clips([Clip("", video)], CROPS)).popitem()[1],
            lambda: _decode_everything(video),
            "decoding all of it",
            target=4 if size == "large" else None,
            check=lambda ours, all_: (
                f"{'the same' if np.array_equal(ours, all_) else 'OTHER'} frames"
            ),
        )


def _write_long_video(source: Path, target: Path, frames: int) -> None:
    """Encode one group of a real video at 720p, and repeat its packets."""
    group = target.with_stem("group")
    with av.open(source) as original, av.open(group, "w") as output:
        options = {"preset": "veryfast", "x264-params": f"keyint={GROUP}:scenecut=0"}
        stream = output.add_stream("libx264", RATE, options, width=1280, height=720)
        for index, frame in enumerate(islice(original.decode(video=0), GROUP)):
            scaled = frame.reformat(1280, 720)
            scaled.pts, scaled.time_base, scaled.pict_type = index, Fraction(1, RATE), 0
            output.mux(stream.encode(scaled))
        output.mux(stream.encode(None))
    with av.open(group) as encoded, av.open(target, "w") as output:
        template = encoded.streams.video[0]
        stream = output.add_stream_from_template(template)
        packets = [packet for packet in encoded.demux() if packet.size]
        for index, packet in enumerate(islice(cycle(packets), frames)):
            copy, shift = av.Packet(bytes(packet)), index // GROUP * template.duration
            copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
            copy.time_base, copy.is_keyframe = packet.time_base, packet.is_keyframe
            copy.stream = stream
            output.mux(copy)


def _decode_everything(video: Path) -> np.ndarray:
    """On every core, converting only the wanted frames."""
    with av.open(video) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", thread_count()
        wanted = set(CROPS.pick(stream.frames))
        frames = (frame for index, frame in enumerate(container.decode(stream)) if index in wanted)
        return np.stack([CROPS.shrink(frame.to_ndarray(format="rgb24")) for frame in frames])
