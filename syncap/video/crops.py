"""timm's evaluation transform up to its normalisation, without importing timm or torch."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from syncap.video.sampling import evenly


@dataclass(frozen=True)
class CentreCrops:
    """A sampler of `count` evenly spaced frames, as (frames, height, width, 3) uint8."""

    count: int
    height: int
    width: int
    crop_pct: float
    interpolation: str
    squash: bool
    """Whether the resize ignores the frame's proportions."""
    stored_pixels: bool = False
    """Whether anamorphic video stays as it is stored, as under timm and OpenCV."""

    @property
    def square_pixels(self) -> bool:
        return not (self.squash or self.stored_pixels)

    def pick(self, n: int) -> list[int]:
        return evenly(n, self.count)

    def shrink(self, image: np.ndarray) -> np.ndarray:
        """Resize and crop in one step, which never computes the margins."""
        height, width = image.shape[:2]
        tall, wide = math.floor(self.height / self.crop_pct), math.floor(self.width / self.crop_pct)
        if not self.squash:
            tall, wide = max(tall, wide * height // width), max(wide, tall * width // height)
        top, left = round((tall - self.height) / 2), round((wide - self.width) / 2)
        box = (
            left * width / wide,
            top * height / tall,
            (left + self.width) * width / wide,
            (top + self.height) * height / tall,
        )
        resample = Image.Resampling[self.interpolation.upper()]
        return np.asarray(Image.fromarray(image).resize((self.width, self.height), resample, box))

    def finish(self, images: list[np.ndarray]) -> np.ndarray:
        return np.stack(images)
