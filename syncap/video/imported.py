"""Checking and sampling ready-made features, in place of extracting them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from syncap.corpora.features import ImportedFeatures
from syncap.errors import SyncapError
from syncap.progress import progress
from syncap.storage.features import FeatureWriter, padded
from syncap.storage.rejects import Reject, write_rejects
from syncap.video.sampling import evenly
from syncap.video.settings import FrameSettings


def import_features(
    paths: Sequence[Path],
    clip_ids: Sequence[str],
    settings: FrameSettings,
    out: Path,
    stream: str = "frames",
    tag: str = "",
) -> None:
    """Write `out/STREAM.h5`, with at most `settings.count` evenly spaced steps of each clip."""
    features = ImportedFeatures(paths, tag)
    matched = features.match(clip_ids, subset=True)
    rejects = []
    widths: dict[int, str] = {}
    with FeatureWriter(out / f"{stream}.h5", imported=True) as writer:
        for clip_id in progress(clip_ids, "Importing features", "clips"):
            if clip_id not in matched:
                rejects.append(Reject("clip", clip_id, "no features", "no file or key has its id"))
                continue
            try:
                steps = _steps(features.read(clip_id, matched[clip_id]))
            except (ValueError, EOFError) as fault:
                rejects.append(Reject("clip", clip_id, "unusable features", str(fault)))
                continue
            widths.setdefault(steps.shape[1], clip_id)
            if len(widths) > 1:
                both = " and ".join(f"{width} wide for '{name}'" for width, name in widths.items())
                raise SyncapError(
                    f"[dataset] features are {both}. Give features of one network, each clip's "
                    "shaped (frames, width)."
                )
            writer.add(clip_id, *padded(steps[evenly(len(steps), settings.count)], settings.count))
    write_rejects(rejects, out)


def _steps(array: np.ndarray) -> np.ndarray:
    """(steps, width) float32, without axes of size one and without trailing rows of zeros."""
    if array.dtype.kind not in "fiub":
        raise ValueError(f"it holds {array.dtype} values, not real numbers")
    steps = np.atleast_2d(array.squeeze())
    if steps.ndim > 2 or array.size < 2:
        raise ValueError(f"its shape is {array.shape}, not (frames, width) or (width,)")
    with np.errstate(over="ignore"):
        steps = steps.astype(np.float32)
    if not np.isfinite(steps).all():
        raise ValueError("it holds NaN or infinite values")
    real = np.flatnonzero(steps.any(axis=1))
    if not len(real):
        raise ValueError("it holds only zeros")
    return steps[: real[-1] + 1]
