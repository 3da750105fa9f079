"""A quick look at a video, for what sets it apart from an ordinary one."""

from pathlib import Path

import av

from syncap.video.container import Unusable, demux, ends_blank, open_video
from syncap.video.picture import is_plain, is_square
from syncap.video.timeline import scan


def probe(path: Path) -> tuple[bool, bool]:
    """Whether the video's track, times, colours or orientation are unusual, and its pixels."""
    try:
        with open_video(path) as (container, stream):
            anamorphic = not is_square(float(stream.sample_aspect_ratio or 1))
            first = next(frame for packet in demux(container, stream) for frame in packet.decode())
            simple = container.format.name.startswith("mov") and len(container.streams.video) == 1
    except Unusable, av.FFmpegError, IndexError, StopIteration:
        return False, False
    plain = is_plain(first)
    if plain and (not simple or ends_blank(path)):  # Only its packets can tell.
        try:
            found = scan(path, lambda: None)
            plain = not (found.track or found.restarts or found.blank_end)
        except Unusable, av.FFmpegError:
            plain = False
    return not plain, anamorphic
