"""Looking at the object stage's artifact: its quality, and a clip's boxes."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syncap.objects.classes import CLASSES
from syncap.storage.features import FeatureFile


@dataclass(frozen=True)
class Box:
    """A detected object."""

    frame: int
    """Which of the frames that were searched, from 0."""
    label: str
    score: float
    corners: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the upright frame."""


def clip_boxes(folder: Path, clip_id: str) -> list[Box]:
    """A clip's boxes, frame by frame, the surest first."""
    rows, count = FeatureFile(folder / "boxes.h5").read(clip_id)
    return [
        Box(int(frame), CLASSES[int(label)], score, tuple(corners))
        for frame, label, score, *corners in rows[:count].tolist()
    ]


def object_quality(folder: Path) -> dict[str, Any]:
    """How much the detector found, and how sure it was. There are no true boxes to compare with."""
    boxes, regions = FeatureFile(folder / "boxes.h5"), FeatureFile(folder / "regions.h5")
    clip_ids = boxes.keys()
    found = [rows[:count] for rows, count in map(boxes.read, clip_ids)]
    frames = max(1, sum(length for _, length in map(regions.read, clip_ids)))
    scores = [score for rows in found for score in rows[:, 2].tolist()]
    clips_with = Counter(CLASSES[int(label)] for rows in found for label in sorted({*rows[:, 1]}))
    return {
        "clips": len(clip_ids),
        "detections_per_frame": len(scores) / frames,
        "frames_with_detections": sum(len({*rows[:, 0]}) for rows in found) / frames,
        "mean_score": sum(scores) / max(1, len(scores)),
        "commonest_classes": dict(clips_with.most_common(10)),
    }
