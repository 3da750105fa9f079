"""Which frames of a clip are wanted, and what becomes of them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Sampler[Result](Protocol):
    """Runs in the decoder's process, so its class lives in an importable module without torch.

    One that has `square_pixels = False` gets anamorphic frames at their stored size.
    """

    def pick(self, n: int) -> Sequence[int]:
        """Indices below `n`, the number of frames in the clip (1 or more). They may repeat."""

    def shrink(self, image: np.ndarray) -> np.ndarray:
        """What to keep of a frame as a player shows it, RGB (height, width, 3) uint8."""

    def finish(self, images: list[np.ndarray]) -> Result:
        """The clip's result, from the shrunken frames in the order of `pick`. It is not timed."""


def evenly(n: int, count: int) -> list[int]:
    """The middles of `count` equal parts of `n` steps, ⌊(i + ½)·n/count⌋; all `n` if fewer."""
    count = min(n, count)
    return [(2 * i + 1) * n // (2 * count) for i in range(count)]
