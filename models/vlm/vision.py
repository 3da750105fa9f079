"""SmolVLM2's vision encoder, a SigLIP transformer, and its projection to image tokens."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.vlm.linear import Linear

_NORM_EPS = 1e-6


class VisionEncoder(nn.Module):
    """A picture becomes (size / patch / scale_factor)² tokens of the language model's width."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        """`config` is the model's config.json, which leaves out the sizes of SigLIP's base."""
        super().__init__()
        vision, self.scale = config["vision_config"], config["scale_factor"]
        width, patch = vision["hidden_size"], vision["patch_size"]
        self.side = vision["image_size"] // patch
        self.patches = nn.Conv2d(3, width, patch, stride=patch)
        self.positions = nn.Parameter(torch.empty(self.side**2, width))
        self.layers = nn.ModuleList(
            _Layer(width, vision["num_attention_heads"], vision.get("intermediate_size", 3072))
            for _ in range(vision.get("num_hidden_layers", 12))
        )
        self.norm = nn.LayerNorm(width, _NORM_EPS)
        text_width = config["text_config"]["hidden_size"]
        self.projection = Linear(width * self.scale**2, text_width, bias=False)

    def forward(self, pictures: Tensor) -> Tensor:
        """(pictures, size, size, 3) uint8 → (pictures, tokens, width)."""
        pixels = (pictures.permute(0, 3, 1, 2) / 127.5 - 1).to(self.positions.dtype)
        hidden = self.patches(pixels).flatten(2).mT + self.positions
        for layer in self.layers:
            hidden = layer(hidden)
        # Pixel shuffle: each square of scale × scale patches is joined into one token.
        blocks = self.side // self.scale
        squares = self.norm(hidden).view(len(hidden), blocks, self.scale, blocks, -1)
        return self.projection(squares.transpose(2, 3).reshape(len(hidden), blocks**2, -1))


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width, _NORM_EPS)
        self.qkv = Linear(width, 3 * width)
        self.out = Linear(width, width)
        self.mlp_norm = nn.LayerNorm(width, _NORM_EPS)
        self.up = Linear(width, inner)
        self.down = Linear(inner, width)

    def forward(self, hidden: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(hidden)).unflatten(-1, (3, self.heads, -1))
        attended = _attention(*qkv.permute(2, 0, 3, 1, 4))
        hidden = hidden + self.out(attended.transpose(1, 2).flatten(2))
        # The checkpoint's GELU is the tanh form, which is slower and differs by under 0.001.
        return hidden + self.down(F.gelu(self.up(self.mlp_norm(hidden))))


def _attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each is (pictures, heads, patches, head width)."""
    if not (queries.is_cpu and queries.dtype == torch.bfloat16):
        return F.scaled_dot_product_attention(queries, keys, values)
    # The fused CPU kernel is no faster in bfloat16. Plain products are, a head at a time.
    scaled = queries * queries.shape[-1] ** -0.5
    heads = zip(*(part.flatten(0, 1) for part in (scaled, keys, values)), strict=True)
    return torch.stack([(q @ k.T).softmax(-1) @ v for q, k, v in heads]).view_as(queries)
