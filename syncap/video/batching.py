"""Passing decoded clips through a network in full batches, across the clips' boundaries."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np

from syncap.runtime import Network
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.video.clip import Clip


def through_network(
    network: Network,
    decoded: Generator[tuple[Clip, np.ndarray | Reject]],
    streams: Callable[[np.ndarray], Arrays],
) -> Iterator[tuple[Clip, Arrays | Reject]]:
    """Each clip with what `streams` makes of the network's output for its images (frames, ...)."""
    waiting: deque[tuple[Clip, int | Reject]] = deque()
    images: list[np.ndarray] = []
    done: list[np.ndarray] = []

    def run(count: int) -> Iterator[tuple[Clip, Arrays | Reject]]:
        if count:
            done.extend(network(np.stack(images[:count])))
            del images[:count]
        while waiting:
            clip, size = waiting[0]
            if isinstance(size, Reject):
                yield clip, size
            elif size <= len(done):
                yield clip, streams(np.stack(done[:size]))
                del done[:size]
            else:
                return
            waiting.popleft()

    with closing(decoded):
        for clip, frames in decoded:
            if isinstance(frames, Reject):
                waiting.append((clip, frames))
            else:
                waiting.append((clip, len(frames)))
                images.extend(frames)
            yield from run(len(images) - len(images) % network.batch_size)
    yield from run(len(images))
