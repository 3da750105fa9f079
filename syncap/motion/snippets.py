"""TSN's snippets as they are stored: a row for each, segment by segment, its centre first.

Rows of `rgb` and `flow` are JPEG files padded with zeros. A flow picture is grey, with the
snippet's ten fields one below the other: x and y of the first flow, then of the second, and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from syncap.storage.features import Arrays, FeatureFile

FLOWS = 5
FIELDS = 2 * FLOWS
BOUND = 20
"""The largest displacement that is kept, in pixels of a frame `REFERENCE_HEIGHT` high."""
REFERENCE_HEIGHT = 256
JPEG_QUALITY = 90
MEASURES = ("identity_share", "residual_raw", "residual_steadied", "residual_flow", "displacement")
"""The columns of the `snippets` stream after the first, which is the snippet's segment."""
STREAMS = ("rgb", "flow", "snippets")


def frame_size(height: int) -> tuple[int, int]:
    """The width and height of a frame in the proportions of TSN's 340×256."""
    return round(height * 340 / REFERENCE_HEIGHT), height


def quantise(flow: np.ndarray) -> np.ndarray:
    """Displacements as grey levels: −20 pixels is 0 and +20 is 255."""
    return np.rint((flow.clip(-BOUND, BOUND) + BOUND) * (255 / (2 * BOUND))).astype(np.uint8)


def displacements(levels: np.ndarray) -> np.ndarray:
    """The inverse of `quantise`."""
    return levels * np.float32(2 * BOUND / 255) - BOUND


def encode(picture: np.ndarray) -> np.ndarray:
    """A JPEG file's bytes, from grey (H, W) or RGB (H, W, 3)."""
    pixels = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].ravel()


def file_rows(files: Sequence[np.ndarray]) -> np.ndarray:
    """Files of any lengths as the rows of one array."""
    longest = max(map(len, files))
    return np.stack([np.pad(file, (0, longest - len(file))) for file in files])


@dataclass(frozen=True)
class Snippets:
    """One clip's snippets, each decoded when it is asked for."""

    arrays: Arrays

    def rows(self) -> np.ndarray:
        """Row numbers (segments, snippets of each). Column 0 holds the centres."""
        segment = self.arrays["snippets"][0][:, 0]
        return np.arange(len(segment)).reshape(int(segment[-1]) + 1, -1)

    def rgb(self, row: int) -> np.ndarray:
        """The snippet's first frame, (H, W, 3)."""
        return np.asarray(cv2.imdecode(self.arrays["rgb"][0][row], cv2.IMREAD_COLOR))[..., ::-1]

    def flow(self, row: int) -> np.ndarray:
        """The snippet's quantised fields, (10, H, W)."""
        picture = np.asarray(cv2.imdecode(self.arrays["flow"][0][row], cv2.IMREAD_GRAYSCALE))
        return picture.reshape(FIELDS, -1, picture.shape[1])


class SnippetFolder:
    """The flow stage's artifact."""

    def __init__(self, folder: Path) -> None:
        self._files = {name: FeatureFile(folder / f"{name}.h5") for name in STREAMS}

    def clip_ids(self) -> list[str]:
        return self._files["snippets"].keys()

    def __getitem__(self, clip_id: str) -> Snippets:
        return Snippets({name: file.read(clip_id) for name, file in self._files.items()})
