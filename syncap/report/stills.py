"""Small pictures of a clip, as the decoder's process makes them."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from syncap.video.sampling import evenly

STRIP = 5
_SIZE = (288, 216)


def embedded(image: np.ndarray) -> str:
    """An RGB picture as a `data:` address."""
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=72)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


@dataclass(frozen=True)
class Stills:
    """A sampler of the strip's frames, and then of the `searched` frames that the detector saw."""

    searched: int

    def pick(self, n: int) -> list[int]:
        strip = evenly(n, STRIP)
        return [*strip, *strip[-1:] * (STRIP - len(strip)), *evenly(n, self.searched)]

    def shrink(self, image: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(image)
        picture.thumbnail(_SIZE)
        return np.asarray(picture)

    def finish(self, images: list[np.ndarray]) -> list[str]:
        return list(map(embedded, images))
