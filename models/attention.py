"""Additive attention (Bahdanau et al. 2015), as Yao et al. 2015 apply it to frames."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from syncap.models.interface import Tensors
from syncap.models.layers import joined, part, real_steps, stack_rows

MASKED = -1e4
"""The score of padding: its weight is exactly 0, and a row of nothing but padding stays finite."""


class Memory(NamedTuple):
    """A sequence made ready to attend over. Its keys are projected once, not at each step."""

    values: Tensor
    """(rows, steps, value width)"""
    keys: Tensor
    """(rows, steps, attention width)"""
    bias: Tensor
    """(rows, steps): added to the scores; `MASKED` at padding."""

    def take(self, rows: Tensor) -> Memory:
        """The given rows."""
        return Memory(*(tensor.index_select(0, rows) for tensor in self))

    def followed_by(self, other: Memory) -> Memory:
        """These rows, then those of `other`, which may have another number of steps."""
        values, keys = stack_rows([self.values, other.values]), stack_rows([self.keys, other.keys])
        return Memory(values, keys, stack_rows([self.bias, other.bias], MASKED))

    def named(self, name: str) -> Tensors:
        """As entries of a context."""
        return joined({name: self._asdict()})

    @classmethod
    def of(cls, context: Tensors, name: str) -> Memory:
        """The inverse of `named`."""
        return cls(**part(context, name))


def padding_bias(values: Tensor, lengths: Tensor) -> Tensor:
    """(rows, steps): 0 at the real steps of `values` (rows, steps, ·) and `MASKED` at the rest."""
    return (~real_steps(lengths, values.shape[1])).to(values.dtype) * MASKED


class Attention(nn.Module):
    """Att(h, H) = Σᵢ softmaxᵢ(wᵀ tanh(W h + U Hᵢ + b)) Hᵢ.

    tanh x is computed as 2σ(2x) − 1, several times faster on a CPU. The softmax drops the −1.
    """

    def __init__(self, query_width: int, value_width: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, width, bias=False)
        self.key = nn.Linear(value_width, width)
        self.score = nn.Parameter(torch.empty(width).uniform_(-(width**-0.5), width**-0.5))

    def remember(self, values: Tensor, lengths: Tensor) -> Memory:
        """Prepare `values` (rows, steps, value width) of the given `lengths` (rows,)."""
        return self.remember_with(values, padding_bias(values, lengths))

    def remember_with(self, values: Tensor, bias: Tensor) -> Memory:
        """As `remember`, given the bias (rows, steps) of each step's score."""
        return Memory(values, 2 * self.key(values), bias)

    def forward(self, query: Tensor, memory: Memory) -> Tensor:
        """From `query` (rows, query width), the summary (rows, value width)."""
        hidden = memory.keys.add(self.query(query).unsqueeze(1), alpha=2).sigmoid_()
        weights = memory.bias.add(hidden @ self.score, alpha=2).softmax(1)
        return torch.bmm(weights.unsqueeze(1), memory.values).squeeze(1)
