"""Looking at the flow stage's artifact: its quality, and a picture of a clip's flow."""

from pathlib import Path

import cv2
import numpy as np

from syncap.motion.snippets import MEASURES, SnippetFolder, displacements
from syncap.storage.features import FeatureFile


def flow_quality(folder: Path) -> dict[str, float]:
    """Means over all the pairs of frames.

    `identity_share`: pairs for which no camera motion could be fitted. `residual_*`: the absolute
    difference in grey levels between the two frames as they are, with the camera's motion removed,
    and with the flow followed as well. `displacement`: the flow's length in pixels at 340×256.
    """
    file = FeatureFile(folder / "snippets.h5")
    clips = [rows[:, 1:].mean(0) for rows, _ in map(file.read, file.keys())]
    means = dict(zip(MEASURES, np.mean(clips, axis=0).tolist(), strict=True)) if clips else {}
    return {"clips": len(clips), **means}


def flow_picture(folder: Path, clip_id: str) -> np.ndarray:
    """RGB (H, 2W, 3): the frame at the middle of a clip, beside its snippet's mean flow.

    Hue is the direction (red is rightwards), and white is still.
    """
    snippets = SnippetFolder(folder)[clip_id]
    centres = snippets.rows()[:, 0]
    row = centres[len(centres) // 2]
    fields = displacements(snippets.flow(row))
    length, angle = cv2.cartToPolar(fields[::2].mean(0), fields[1::2].mean(0), angleInDegrees=True)
    strength = length / max(float(length.max()), 2.0)
    colours = cv2.cvtColor(cv2.merge([angle, strength, np.ones_like(angle)]), cv2.COLOR_HSV2RGB)
    return np.hstack([snippets.rgb(row), np.rint(255 * colours).astype(np.uint8)])
