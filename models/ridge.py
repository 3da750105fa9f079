"""Ridge regression from a clip's mean features to the words of its captions."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.interface import Stream, Tensors
from syncap.models.layers import mean_over_steps

_SHARPNESS = 2.0
_RIDGE = 1.0
_SAME = 1e-4
"""Clips whose keys' cosine is within this of 1 are one clip."""
_SHARES = {"frames": 1.0, "regions": 0.5}
_MINOR_SHARE = 0.15
"""Any other stream's weight in the kernel: each knows few classes, or was fitted to them."""


def mean_features(streams: Mapping[str, Stream]) -> Tensors:
    """For each stream, the mean (clips, width) of its standardised steps."""
    return {
        name: mean_over_steps(F.layer_norm(values, values.shape[-1:]), lengths)
        for name, (values, lengths) in streams.items()
    }


def concatenated(means: Tensors) -> Tensor:
    """`mean_features` side by side, in the order of their names."""
    return torch.cat([means[name] for name in sorted(means)], 1)


def ridge_inverse(gram: Tensor, penalty: float) -> Tensor:
    """(G + λI)⁻¹, which solves a regression over features (G = XᵀX) or over a kernel."""
    return torch.cholesky_inverse(torch.linalg.cholesky(gram + penalty * torch.eye(len(gram))))


class KernelRidge(nn.Module):
    """Weights on stored training clips, solved in closed form.

    A stored clip is left out of its own prediction. A captioner that learns from these
    predictions therefore meets them exactly as unreliable as they will be for new clips.
    """

    centre: Tensor
    keys: Tensor
    inverse: Tensor

    def __init__(self, means: Tensors) -> None:
        """`means` holds the `mean_features` of the stored clips."""
        super().__init__()
        self.streams = sorted(means)
        self.register_buffer("centre", concatenated(means).mean(0), persistent=False)
        self.register_buffer("keys", self._keys(means), persistent=False)
        inverse = ridge_inverse(_kernel(self.keys @ self.keys.T), _RIDGE)
        self.register_buffer("inverse", inverse, persistent=False)

    def forward(self, streams: Mapping[str, Stream]) -> tuple[Tensor, Tensor]:
        """Weights on the stored clips, and equal weights to compare them with.

        Both are (clips, stored), sum to 1, and give a clip's own place nothing.
        """
        cosines = self._keys(mean_features(streams)) @ self.keys.T
        weights = _kernel(cosines) @ self.inverse
        nearest, place = cosines.max(1, keepdim=True)
        own = torch.zeros_like(cosines).scatter_(1, place, (nearest > 1 - _SAME).to(cosines.dtype))
        # The inverse without row and column i follows from the whole one (the Schur complement).
        row = self.inverse[place[:, 0]]
        weights = weights - row * (weights * own).sum(1, keepdim=True) / row.gather(1, place)
        equal = F.normalize(1 - own, p=1, dim=1)
        return weights + equal * (1 - weights.sum(1, keepdim=True)), equal

    def _keys(self, means: Tensors) -> Tensor:
        centres = self.centre.split([means[name].shape[1] for name in self.streams])
        parts = [
            F.normalize(means[name] - centre, dim=1) * _SHARES.get(name, _MINOR_SHARE) ** 0.5
            for name, centre in zip(self.streams, centres, strict=True)
        ]
        return F.normalize(torch.cat(parts, 1), dim=1)


def _kernel(cosines: Tensor) -> Tensor:
    return torch.exp(_SHARPNESS * (cosines - 1))
