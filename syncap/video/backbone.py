"""A timm model as a function from crops to pooled features."""

from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from syncap.errors import SyncapError


class Backbone(nn.Module):
    """The model in a folder, without its classifier and with its own normalisation."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        try:
            self.model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
        except Exception as error:  # timm, torch and safetensors each raise their own.
            cause = str(error).strip().partition("\n")[0]
            raise SyncapError(
                f"timm can't load {folder}: {cause}\nChange [frames] model, or upgrade timm."
            ) from error
        config = timm.data.resolve_model_data_config(self.model)
        # Repeated along a whole row of pixels, which runs far faster than broadcasting by three.
        self.mean = nn.Buffer(255 * torch.tensor(config["mean"]).repeat(config["input_size"][2]))
        self.std = nn.Buffer(255 * torch.tensor(config["std"]).repeat(config["input_size"][2]))

    def forward(self, crops: Tensor) -> Tensor:
        """(frames, height, width, 3) uint8 → (frames, features)."""
        scaled = (crops.flatten(2).float() - self.mean) / self.std
        return self.model(scaled.view(crops.shape).permute(0, 3, 1, 2))
