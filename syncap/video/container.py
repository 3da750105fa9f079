"""Opening a video file, and nothing but that file."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

MAX_PIXELS = 8192 * 4352
"""The largest frame: 8K."""

# Self-contained formats only. Playlists, manifests and image patterns name other resources.
_FORMATS = (
    "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,ogg,gif,apng,rm,mxf,dv,nut,ivf,wtv,swf,"
    "h264,hevc,m4v,obu,mjpeg,yuv4mpegpipe"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_BLANK_BYTES = 512


class Unusable(Exception):
    """A file or a clip gives no frames. The arguments are a reject's reason and detail."""


@contextmanager
def open_file(path: Path) -> Iterator[InputContainer]:
    """A file, for reading its packets."""
    with (
        _nameless(path) as file,
        av.open(file, "r", container_options=_OPTIONS) as container,
    ):
        yield container


@contextmanager
def open_video(
    path: Path, track: int = 0, threads: int = 1
) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """A file and one of its video tracks, ready to be decoded."""
    with open_file(path) as container:
        stream = container.streams.video[track]
        codec = checked_decoder(stream)
        # The header may understate the size. The margin allows for the decoder's alignment.
        codec.options = {"max_pixels": str(MAX_PIXELS * 9 // 8)}
        codec.thread_count = threads
        codec.thread_type = "AUTO"
        yield container, stream


def demux(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """The packets of these streams, or of all. After long damage, FFmpeg asks for a retry."""
    while True:
        with suppress(av.error.BlockingIOError):
            yield from container.demux(*streams)
            return


def checked_decoder(stream: av.VideoStream) -> av.VideoCodecContext:
    """The track's decoder, if it has one and its frames are within the limit."""
    if (codec := stream.codec_context) is None:
        raise Unusable("unreadable video", "FFmpeg has no decoder for its codec")
    check_frame_size(codec.width, codec.height)
    return codec


def check_frame_size(width: int, height: int) -> None:
    """Refuse a frame that is past the limit."""
    if width * height > MAX_PIXELS:
        raise Unusable("frame too large", f"{width}×{height} is over {MAX_PIXELS:,} pixels")


def ends_blank(path: Path) -> bool:
    """Whether a file ends in one repeated byte, as room that was reserved and never filled does."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _BLANK_BYTES))
        return len(set(file.read(_BLANK_BYTES))) == 1


def require_one_part(path: Path, read_to: int, codec_setup: bytes | None) -> None:
    """Refuse files joined byte for byte, if FFmpeg has left one unread or would garble it.

    The first part's `codec_setup` is all that the decoder gets, so the last must share it.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        signature = data[:8]
        unread = data.find(signature, max(read_to, 1)) >= 0
        if unread or (codec_setup and 0 <= data.rfind(codec_setup) < data.rfind(signature)):
            raise Unusable(
                "joined files",
                "it holds several files end to end, which FFmpeg can't read as one. Keep them "
                "apart, or join them with FFmpeg's concat filter",
            )


@contextmanager
def _nameless(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes without its name, which FFmpeg would read as a URL or a pattern."""
    with path.open("rb") as named, os.fdopen(os.dup(named.fileno()), "rb") as file:
        if not file.peek(1):
            raise Unusable("unreadable video", "the file is empty")
        yield file
