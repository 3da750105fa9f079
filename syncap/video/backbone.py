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
        self.mean = nn.Buffer(255 * torch.tensor(config["mean"]))
        self.std = nn.Buffer(255 * torch.tensor(config["std"]))

    def forward(self, crops: Tensor) -> Tensor:
        """(frames, height, width, 3) uint8 → (frames, features)."""
        return self.model(((crops.float() - self.mean) / self.std).permute(0, 3, 1, 2))
