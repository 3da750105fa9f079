"""The `[caption]` section."""

from dataclasses import dataclass
from pathlib import Path

from syncap.setting import setting


@dataclass(frozen=True)
class CaptionSettings:
    """The unlabelled videos that `CaptionVideos` captions, and how. No other stage reads it."""

    videos: tuple[Path, ...] = setting((), "Folders of videos, or files, one a line.")
    output: Path | None = setting(
        None, "The folder for the captions. Empty: `<root>/captions`.", affects="nothing"
    )
    model: Path | None = setting(None, "A model's or a run's folder. Empty: the shipped `vlm`.")
    code: str | None = setting(None, "As `file.py:Class`, the class of a system of your own.")
    frames_model: str | None = setting(
        None, "The timm model that made the imported features on which `model` was trained."
    )
    like: str | None = setting(None, "An exemplar.")
    like_file: Path | None = setting(None, "A text file with an exemplar on each line.")
    n: int | None = setting(
        None, "Captions a clip: one for each exemplar, and the rest in syncap's own forms.", low=1
    )
    form_weight: float | None = setting(None, "As in `[system.vlm]`.", low=0, high=100)
    split: str | None = setting(None, "`scenes`, or seconds. Empty: each video is one clip.")
    shard_size: int = setting(
        128, "About how many videos one task takes, in at most 256 tasks.", low=1, affects="nothing"
    )
