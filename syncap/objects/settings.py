"""The `[objects]` section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from syncap.errors import SyncapError
from syncap.pretrained import Part, derived_folder
from syncap.setting import setting

DETR = "facebook/detr-resnet-50"
RCNN_URL = "https://download.pytorch.org/models/fasterrcnn_resnet50_fpn_coco-258fb6c6.pth"


@dataclass(frozen=True)
class FasterRcnnWeights:
    """A state dict of torchvision's Faster R-CNN: the user's file, or else its COCO weights."""

    file: str | None

    def fetch(self) -> Path:
        if self.file:
            if not (path := Path(self.file).expanduser()).is_file():
                raise SyncapError(
                    f"[objects] model: {path} is not a file. Name a state dict of torchvision's "
                    "fasterrcnn_resnet50_fpn, or leave the setting empty for its COCO weights."
                )
            return path
        if not (path := derived_folder() / "fasterrcnn_resnet50_fpn_coco.pth").is_file():
            from torch.hub import download_url_to_file

            try:  # torchvision ends a file's name with the start of its SHA-256.
                download_url_to_file(RCNN_URL, str(path), Path(RCNN_URL).stem.rpartition("-")[2])
            except (OSError, RuntimeError) as error:
                raise SyncapError(
                    f"Can't download {RCNN_URL}: {error}\nSet [objects] model to a copy of that "
                    "file, or [objects] detector to detr."
                ) from error
        return path


@dataclass(frozen=True)
class ObjectSettings:
    """How objects O and their regions' features are found."""

    detector: Literal["detr", "faster_rcnn"] = setting(
        "detr", "The COCO detector. `faster_rcnn` has the paper's region proposal network."
    )
    model: str | None = setting(
        None,
        f"Other weights: for `detr` a name on the hub or a folder (empty: {DETR}), for "
        "`faster_rcnn` a state dict file (empty: torchvision's COCO weights).",
    )
    frames: int = setting(5, "Frames searched in each clip.", low=1, high=64)
    size: int = setting(
        384, "Height of the 4:3 canvas that frames are fitted into, in pixels.", low=64, high=1024
    )
    threshold: float = setting(0.5, "The least score of a region that is kept.", low=0, high=1)
    regions: int = setting(10, "The most regions kept in a frame.", low=1, high=100)
    mask_padding: bool = setting(
        True,
        "Show the detector only the frame, in a player's proportions. With no, it also sees the "
        "canvas's padding, and anamorphic video as it is stored, as in release 0.1.0.",
    )
    timeout: float = setting(
        60.0, "As `[frames] timeout`, for this stage.", low=0.1, high=86_400, affects="nothing"
    )

    def parts(self) -> tuple[Part | FasterRcnnWeights]:
        if self.detector == "faster_rcnn":
            return (FasterRcnnWeights(self.model),)
        return (Part(self.model or DETR, "[objects] model"),)
