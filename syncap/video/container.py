"""Opening a video file, and nothing but that file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

MAX_PIXELS = 8192 * 4352
"""The largest frame: 8K."""

# Self-contained formats only. Playlists, manifests and image patterns name other resources.
_FORMATS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg,gif,apng,rm,mxf,dv,nut,ivf,wtv,swf,"
    "h264,hevc,m4v,obu,mjpeg,yuv4mpegpipe"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}


class Unusable(Exception):
    """A file or a clip gives no frames. The arguments are a reject's reason and detail."""


@contextmanager
def open_video(path: Path, threads: int = 1) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """A file and its video stream."""
    with (
        _nameless(path) as file,
        av.open(file, "r", container_options=_OPTIONS) as container,
    ):
        cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in container.streams.video if not stream.disposition & cover]
        if not streams:
            raise Unusable("no video stream", "the file holds no moving picture")
        stream = streams[0]
        if (codec := stream.codec_context) is None:
            raise Unusable("unreadable video", "FFmpeg has no decoder for its codec")
        if codec.width * codec.height > MAX_PIXELS:
            size = f"{codec.width}×{codec.height}"
            raise Unusable("frame too large", f"{size} is over {MAX_PIXELS:,} pixels")
        # The header may understate the size. The margin allows for the decoder's alignment.
        codec.options = {"max_pixels": str(MAX_PIXELS * 9 // 8)}
        codec.thread_count = threads
        codec.thread_type = "AUTO"
        yield container, stream


@contextmanager
def _nameless(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes without its name, which FFmpeg would read as a URL or a pattern."""
    with path.open("rb") as named, os.fdopen(os.dup(named.fileno()), "rb") as file:
        if not file.peek(1):
            raise Unusable("unreadable video", "the file is empty")
        yield file


def upright(frame: av.VideoFrame) -> np.ndarray:
    """RGB (height, width, 3) uint8, turned as a player would show it."""
    image = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
