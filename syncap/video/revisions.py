"""Which videos the first release read wrongly, so that only their cached features are remade."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import av

from syncap.progress import progress
from syncap.storage.atomic import atomic
from syncap.video.container import Unusable, demux, ends_blank, open_video
from syncap.video.picture import is_plain, is_square
from syncap.video.timeline import scan


def key_suffixes(files: Mapping[str, Path], memo: Path, square_pixels: bool) -> dict[str, str]:
    """For each video, by its digest, what to append to its clips' keys: nothing, for most.

    Each is looked at once, and the answer is kept in `memo`.
    """
    known: dict[str, list[bool]] = {}
    with suppress(FileNotFoundError, ValueError):  # Losing this file costs only time.
        known = json.loads(memo.read_bytes())
    if new := [digest for digest in files if digest not in known]:
        for digest in progress(new, "Reading headers", "files"):
            with suppress(OSError):  # The decoder reports it, and the next plan looks again.
                known[digest] = list(_differences(files[digest]))
        with atomic(memo) as draft:
            draft.write_text(json.dumps(known))
    return {
        digest: "-r2" * revised + "-square" * (anamorphic and square_pixels)
        for digest in files
        for revised, anamorphic in [known.get(digest, [False, False])]
    }


def _differences(path: Path) -> tuple[bool, bool]:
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
