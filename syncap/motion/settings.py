"""The `[flow]` and `[motion]` sections."""

from dataclasses import dataclass
from typing import Literal

from syncap.pretrained import Part
from syncap.setting import setting
from syncap.video.settings import timm_part


@dataclass(frozen=True)
class FlowSettings:
    """How a clip becomes TSN's snippets: an RGB frame and five warped optical flows each."""

    method: Literal["dis", "tvl1"] = setting(
        "dis", "The flow solver. `tvl1` is the paper's; `dis` is coarser and much faster."
    )
    segments: int = setting(3, "Equal parts that a clip is divided into.", low=1, high=25)
    snippets: int = setting(
        3,
        "Snippets stored for each segment. The first is its centre; training draws among all.",
        low=1,
        high=16,
    )
    size: int = setting(
        256,
        "Height of the frames that flow is computed on; 256 gives the paper's 340×256.",
        low=64,
        high=512,
    )
    stored_size: int = setting(
        128,
        "Height at which snippets are stored, or `size` if that is less. The paper's is 256.",
        low=32,
        high=512,
    )
    timeout: float = setting(
        60.0, "As `[frames] timeout`, for this stage.", low=0.1, high=86_400, affects="nothing"
    )

    def parts(self) -> tuple[Part, ...]:
        return ()


@dataclass(frozen=True)
class MotionSettings:
    """How the spatial and temporal networks of TSN are fine-tuned."""

    model: str = setting(
        "timm/resnet18.a1_in1k",
        "The timm ResNet that both networks start from: a name on the hub, or a folder.",
    )
    crop: int = setting(
        112, "Side of the square that the networks see. The paper's is 224.", low=32, high=448
    )
    epochs: int = setting(8, "Passes over the training clips.", low=1)
    batch_size: int = setting(16, "Clips in each training step.", low=1)
    learning_rate: float = setting(1e-4, "AdamW's peak rate for the backbones.", low=0, high=1)
    dropout: float = setting(0.7, "Dropout before each network's head.", low=0, high=0.95)
    flip: bool = setting(
        True, "Mirror half of the training views, unless a clip's class says left or right."
    )
    seed: int = setting(0, "Seeds the heads, the order of the clips and their crops.", low=0)

    def parts(self) -> tuple[Part, ...]:
        return (timm_part(self.model, "[motion] model"),)
