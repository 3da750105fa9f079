"""Fitting frames of any proportions into the one shape that a detector is compiled for."""

from dataclasses import dataclass

import cv2
import numpy as np

from syncap.video.sampling import evenly

STRIDE = 32
MARGIN_COLOUR = (124, 116, 104, 0)
"""ImageNet's mean, which the detectors normalise to zero, and the mask's value."""


@dataclass(frozen=True)
class CanvasSampler:
    """`count` evenly spaced frames, each in the top left corner of a canvas about `size` high."""

    count: int
    size: int
    square_pixels: bool = True

    @property
    def shape(self) -> tuple[int, int, int]:
        return STRIDE * round(self.size / STRIDE), STRIDE * round(self.size * 4 / 3 / STRIDE), 4

    def pick(self, n: int) -> list[int]:
        return evenly(n, self.count)

    def shrink(self, image: np.ndarray) -> np.ndarray:
        scale = min(self.shape[0] / image.shape[0], self.shape[1] / image.shape[1])
        height, width = (max(1, round(scale * side)) for side in image.shape[:2])
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return cv2.resize(image, (width, height), interpolation=method)

    def finish(self, images: list[np.ndarray]) -> np.ndarray:
        """The canvases (frames, *shape). The last channel is 1 in the frame and 0 beside it."""
        canvases = np.full((len(images), *self.shape), MARGIN_COLOUR, np.uint8)
        for canvas, image in zip(canvases, images, strict=True):
            canvas[: image.shape[0], : image.shape[1]] = np.insert(image, 3, 1, axis=2)
        return canvases
