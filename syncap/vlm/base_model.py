"""Reading the base model's files."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import nn

from syncap.compute import has_bfloat16, resolve_device
from syncap.errors import SyncapError
from syncap.models.vlm.checkpoint import load_frozen
from syncap.models.vlm.language import LanguageModel
from syncap.models.vlm.linear import has_int8
from syncap.models.vlm.vision import VisionEncoder
from syncap.vlm.settings import CONFIG, TOKENIZER, WEIGHTS, VlmSettings


class BaseModel:
    """A SmolVLM2 model, whose halves are loaded apart: most stages need only one."""

    def __init__(self, settings: VlmSettings, device: str, training: bool = False) -> None:
        """For `training`, gradients can pass through it."""
        self.folder = settings.part().fetch()
        self.device = resolve_device(device)
        fast = settings.precision == "fast"
        self.dtype = torch.bfloat16 if fast and has_bfloat16(self.device) else torch.float32
        self._int8, self._training = fast and has_int8(self.device), training
        try:
            self.config: dict[str, Any] = json.loads((self.folder / CONFIG).read_bytes())
            self.picture_size: int = self.config["vision_config"]["image_size"]
            patch = self.config["vision_config"]["patch_size"] * self.config["scale_factor"]
            self.picture_tokens: int = (self.picture_size // patch) ** 2
        except (ValueError, KeyError, TypeError) as error:
            raise _unusable(self.folder / CONFIG) from error

    def vision(self) -> VisionEncoder:
        return self._load(VisionEncoder, self.config)

    def language(self) -> LanguageModel:
        return self._load(LanguageModel, self.config["text_config"])

    def tokenizer(self) -> Tokenizer:
        try:
            return Tokenizer.from_file(str(self.folder / TOKENIZER))
        except Exception as error:  # The library raises nothing narrower.
            raise _unusable(self.folder / TOKENIZER) from error

    def _load[Network: nn.Module](self, kind: type[Network], config: dict[str, Any]) -> Network:
        def read(name: str) -> torch.Tensor:
            # One lasting map of the file would keep its float32 weights in memory beside ours.
            with safe_open(self.folder / WEIGHTS, "pt") as file:
                return file.get_tensor(name)

        try:
            network = kind(config)
            load_frozen(
                network, read, self.dtype, self.device, int8=self._int8, training=self._training
            )
        except (SafetensorError, KeyError) as error:
            raise _unusable(self.folder / WEIGHTS) from error
        return network


def _unusable(path: Path) -> SyncapError:
    return SyncapError(
        f"{path} is damaged, or is not of a SmolVLM2 model: delete it and download it again."
    )
