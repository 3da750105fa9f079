"""The `[frames]` section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from syncap.pretrained import Part
from syncap.setting import setting

INT8_RECIPE = 2
"""Raise it when int8 features change: they are then made again, and the exact ones are not."""


@dataclass(frozen=True)
class FrameSettings:
    """Appearance features: evenly spaced frames through a pretrained image network."""

    model: str = setting(
        "timm/inception_resnet_v2.tf_in1k",
        "A timm model: its name on the Hugging Face hub, or a folder with its config.json and "
        "model.safetensors.",
    )
    count: int = setting(30, "Frames a clip. A clip with fewer is zero-padded.", low=1, high=1000)
    precision: Literal["exact", "int8"] = setting(
        "exact", "int8 is about three times as fast on a CPU, and moves the features slightly."
    )
    square_pixels: bool = setting(
        True,
        "Whether anamorphic video gets a player's proportions. With no it stays as stored, as in "
        "features that were made with OpenCV.",
        affects="nothing",  # It enters the keys of anamorphic clips alone: see revisions.py.
    )
    timeout: float = setting(
        60.0,
        "Seconds that the decoder may go without progress before the clip is rejected.",
        low=0.1,
        high=86_400,
        affects="nothing",
    )

    def parts(self) -> tuple[Part, ...]:
        return (timm_part(self.model, "[frames] model"),)


def timm_part(model: str, setting_name: str) -> Part:
    """A timm model, named as timm does (`resnet18.a1_in1k`), as the hub does, or by its folder."""
    bare = "/" not in model and not Path(model).is_dir()
    return Part(f"timm/{model}" if bare else model, setting_name)
