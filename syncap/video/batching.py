"""Passing decoded clips through a network in full batches, across the clips' boundaries."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from syncap.runtime import Network
from syncap.storage.rejects import Reject
from syncap.video.clip import Clip


def through_network(
    network: Network, decoded: Iterable[tuple[Clip, np.ndarray | Reject]]
) -> Iterator[tuple[Clip, list[np.ndarray] | Reject]]:
    """Each clip's images (frames, ...) become the network's outputs, each (frames, ...)."""
    waiting: deque[tuple[Clip, int | Reject]] = deque()
    images: list[np.ndarray] = []
    done: list[tuple[np.ndarray, ...]] = []

    def run(count: int) -> Iterator[tuple[Clip, list[np.ndarray] | Reject]]:
        if count:
            done.extend(zip(*network(np.stack(images[:count])), strict=True))
            del images[:count]
        while waiting:
            clip, size = waiting[0]
            if isinstance(size, Reject):
                yield clip, size
            elif size <= len(done):
                yield clip, [np.stack(rows) for rows in zip(*done[:size], strict=True)]
                del done[:size]
            else:
                return
            waiting.popleft()

    for clip, frames in decoded:
        if isinstance(frames, Reject):
            waiting.append((clip, frames))
        else:
            waiting.append((clip, len(frames)))
            images.extend(frames)
        yield from run(len(images) - len(images) % network.batch_size)
    yield from run(len(images))
