"""Temporal Segment Networks (Wang et al., 2016): the motion stream of LSTM-CSS, section 2.1.1."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

SPATIAL_SHARE = 0.4
"""The spatial network's share of the consensus in TSN's paper, 1 : 1.5."""


class Normalisation(NamedTuple):
    """Each channel's mean and standard deviation, for values from 0 to 1."""

    mean: Sequence[float] = IMAGENET_DEFAULT_MEAN
    std: Sequence[float] = IMAGENET_DEFAULT_STD


class Reading(NamedTuple):
    logits: Tensor
    """(clips, classes): the mean over the segments."""
    features: Tensor
    """(clips, segments, width)."""


class SegmentNetwork(nn.Module):
    """A ResNet that scores each segment's snippet. Only its first batch norm learns."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        architecture: str,
        mean: Sequence[float],
        std: Sequence[float],
        classes: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.backbone = timm.create_model(architecture, num_classes=0, in_chans=len(mean))
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(self.backbone.num_features, classes)
        nn.init.normal_(self.head.weight, std=0.001)
        self.register_buffer("mean", 255 * torch.tensor(mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std), persistent=False)
        for norm in self._frozen_norms():
            norm.requires_grad_(False)

    def _frozen_norms(self) -> list[nn.Module]:
        return [part for part in self.modules() if isinstance(part, nn.BatchNorm2d)][1:]

    def train(self, mode: bool = True) -> SegmentNetwork:
        super().train(mode)
        for norm in self._frozen_norms():
            norm.eval()
        return self

    def start_from(self, weights: Mapping[str, Tensor], prior: Tensor) -> None:
        """Take an RGB classifier's weights, and begin by predicting `prior` (classes,).

        For flow, each channel of the first convolution gets the mean of the RGB kernels.
        """
        own = self.backbone.state_dict()
        state = {name: weights[name] for name in own}
        first = next(iter(own))
        if state[first].shape != own[first].shape:
            state[first] = state[first].mean(1, keepdim=True).expand_as(own[first])
        self.backbone.load_state_dict(state)
        self.head.bias.data.copy_(prior.log())

    def forward(self, snippets: Tensor) -> Reading:
        """`snippets`: (clips, segments, side, side, channels), uint8."""
        pixels = (snippets.flatten(0, 1) - self.mean) / self.std
        features = self.backbone(pixels.permute(0, 3, 1, 2)).unflatten(0, snippets.shape[:2])
        return Reading(self.head(self.dropout(features)).mean(1), features)


def two_streams(
    architecture: str, rgb: Normalisation, flow_channels: int, classes: int, dropout: float
) -> nn.ModuleDict:
    """The spatial network, which reads an RGB frame, and the temporal one, which reads flow."""
    scales = {
        "spatial": rgb,
        "temporal": Normalisation((0.5,) * flow_channels, (0.226,) * flow_channels),
    }
    networks = {
        name: SegmentNetwork(architecture, mean, std, classes, dropout)
        for name, (mean, std) in scales.items()
    }
    return nn.ModuleDict(networks)


def consensus(logits: Mapping[str, Tensor], spatial_share: float) -> Tensor:
    """The logits of the motion embedding M, from each network's (clips, classes)."""
    return spatial_share * logits["spatial"] + (1 - spatial_share) * logits["temporal"]
