"""Finding the likeliest word without computing every logit in float32.

An 8-bit product, four times as fast, rules out nearly all words, and the rest are computed again.
With ĥ and ŵ for the rounded h and w, |h·w − ĥ·ŵ| ≤ ‖h‖ ‖w − ŵ‖ + ‖h − ĥ‖ ‖ŵ‖, so the best word is
never ruled out.
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from syncap.models.argmax import BLOCK, likeliest
from syncap.models.interface import forbid
from syncap.models.linear import Linear, by_units

_ROWS = 128
"""Screened at once, so that their logits stay in the cache."""
_LEAST_WORDS = 2048
_MOST_RIVALS = 64
"""With more for the average row, the plain product is as fast."""
_WEIGHT_LEVELS = 63
"""With 7 bits, the sum of two products can't overflow AVX2's 16-bit lanes."""
_LEVELS, _ZERO = 127, 128
_SLACK = 1e-3
"""For the rounding of float32 itself."""


class _Rounded(NamedTuple):
    """An output layer in integers, with words of no chance added to fill the last block."""

    packed: Tensor
    scales: Tensor
    bias: Tensor
    error: float
    """The largest ‖w − ŵ‖."""
    norm: float
    """The largest ‖ŵ‖."""


def likeliest_words(output: Linear, hidden: Tensor, may_end: bool) -> Tensor:
    """The best allowed word (rows,) of `output(hidden)`. It is fast for `hidden` within ±1."""
    pays = output.out_features >= _LEAST_WORDS and torch.cpu.get_capabilities().get("avx2", False)
    if pays and (rounded := output.prepared(hidden, _rounded)):
        rows, rivals = _rivals(rounded, hidden, may_end)
        if len(rows) <= _MOST_RIVALS * len(hidden) and len(rows.unique()) == len(hidden):
            products = hidden.index_select(0, rows) * output.weight.index_select(0, rivals)
            logits = products.sum(1) + output.bias[rivals]
            best = logits == _by_row(logits, rows, len(hidden), "amax")[rows]
            return _by_row(rivals[best], rows[best], len(hidden), "amin")
    return likeliest(forbid(output(hidden), may_end=may_end))


def _rivals(rounded: _Rounded, hidden: Tensor, may_end: bool) -> tuple[Tensor, Tensor]:
    """The rows and the words of the logits that may be their row's largest."""
    levels = (hidden * _LEVELS).round().clamp(-_LEVELS, _LEVELS)
    errors = hidden.norm(dim=1) * rounded.error
    errors += (hidden - levels / _LEVELS).norm(dim=1) * rounded.norm + _SLACK
    found = []
    for start in range(0, len(hidden), _ROWS):
        logits = by_units(partial(_product, rounded), levels[start : start + _ROWS])
        blocks = forbid(logits, may_end=may_end).unflatten(1, (-1, BLOCK))
        peaks = blocks.amax(2)
        floors = peaks.amax(1) - 2 * errors[start : start + _ROWS]
        rows, near = (peaks >= floors[:, None]).nonzero().unbind(1)
        hits, places = (blocks[rows, near] >= floors[rows, None]).nonzero().unbind(1)
        found.append(torch.stack([start + rows[hits], near[hits] * BLOCK + places]))
    rows, words = torch.cat(found, 1)
    return rows, words


def _by_row(values: Tensor, rows: Tensor, count: int, reduction: str) -> Tensor:
    return values.new_zeros(count).scatter_reduce_(0, rows, values, reduction, include_self=False)


def _rounded(output: Linear) -> _Rounded:
    spare = -output.out_features % BLOCK
    weight, bias = F.pad(output.weight, (0, 0, 0, spare)), F.pad(output.bias, (0, spare))
    bias[output.out_features :] = -torch.inf
    scales = weight.abs().amax(1, keepdim=True).clamp(min=1e-20) / _WEIGHT_LEVELS
    levels = (weight / scales).round_()
    packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
    near = levels.mul_(scales)
    norm = near.norm(dim=1).max().item()
    return _Rounded(packed, scales[:, 0], bias, near.sub_(weight).norm(dim=1).max().item(), norm)


def _product(rounded: _Rounded, levels: Tensor) -> Tensor:
    inputs = (levels + _ZERO).to(torch.uint8), 1 / _LEVELS, _ZERO
    weights = rounded.packed, rounded.scales, torch.zeros(1, dtype=torch.long), rounded.bias
    return torch.ops.onednn.qlinear_pointwise(
        *inputs, *weights, 1.0, 0, torch.float32, "none", [], ""
    )
