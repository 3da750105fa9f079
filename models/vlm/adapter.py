"""The syntax adapter: a LoRA (Hu et al. 2021), and a template's signal added to each layer.

It acts on a caption's tokens only. The pictures and the request pass through the unchanged model.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LOOKAHEAD = 8
"""How many of the template's coming words the signal describes."""
STYLES = 3

_RANK = 16
_WORD_WIDTH, _INNER_WIDTH, _SIGNAL_WIDTH = 64, 384, 96
_SIGNAL_SCALE = 0.03
"""Keeps a step of the signal's projections, which all add up, as small as one of the LoRA's."""


class SyntaxAdapter(nn.Module):
    """A new one changes nothing."""

    def __init__(self, config: Mapping[str, Any], symbols: int) -> None:
        """`config` is the language model's. Templates hold numbers below `symbols`; 0 pads."""
        super().__init__()
        self.symbols = nn.Embedding(symbols, _WORD_WIDTH, padding_idx=0)
        self.styles = nn.Embedding(STYLES, _INNER_WIDTH)
        self.window = nn.Conv1d(_WORD_WIDTH, _INNER_WIDTH, 1 + LOOKAHEAD)
        self.signal = nn.Linear(_INNER_WIDTH, _SIGNAL_WIDTH)
        self.layers = nn.ModuleList(
            _LayerWeights(config) for _ in range(config["num_hidden_layers"])
        )
        nn.init.normal_(self.styles.weight, std=0.3)

    def signals(self, templates: Tensor, styles: Tensor) -> Tensor:
        """(templates, words, symbols a word) and (templates,) → (templates, words + 1, width).

        Row k is for when k words are begun: it describes the last of them and those to come.
        """
        words = F.pad(self.symbols(templates).sum(2).mT / 2, (1, LOOKAHEAD))
        inner = F.gelu(self.window(words).mT + self.styles(styles)[:, None])
        return F.rms_norm(self.signal(inner), (_SIGNAL_WIDTH,))


class _LayerWeights(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        width = config["hidden_size"]
        shapes = {
            "qkv": (width, width + 2 * config["num_key_value_heads"] * config["head_dim"]),
            "out": (width, width),
            "down": (config["intermediate_size"], width),
        }
        self.a = nn.ParameterDict(
            {name: torch.randn(_RANK, size) * size**-0.5 / 2 for name, (size, _) in shapes.items()}
        )
        self.b = nn.ParameterDict(
            {name: torch.zeros(size, _RANK) for name, (_, size) in shapes.items()}
        )
        self.projection = nn.Parameter(torch.zeros(width, _SIGNAL_WIDTH))


class Steering(NamedTuple):
    """An adapter at work on some tokens."""

    adapter: SyntaxAdapter
    signal: Tensor
    """(groups, tokens, width), from `SyntaxAdapter.signals`."""
    active: Tensor
    """(groups, tokens, 1): false for a token that passes through the unchanged model."""

    def signalled(self, layer: int, hidden: Tensor) -> Tensor:
        """`hidden` with the signal added, in proportion to its own size, which grows with depth."""
        size = hidden.detach().norm(dim=-1, keepdim=True) * hidden.shape[-1] ** -0.5
        signal = self.signal.to(hidden.dtype) * (_SIGNAL_SCALE * size * self.active)
        return hidden + F.linear(signal, self.adapter.layers[layer].projection.to(hidden.dtype))

    def lora(self, layer: int, name: str, inputs: Tensor) -> Tensor:
        """What to add to the outputs of a layer's projection `name`."""
        own = self.adapter.layers[layer]
        low = F.linear(inputs, own.a[name].to(inputs.dtype)) * self.active
        return F.linear(low, own.b[name].to(inputs.dtype))
