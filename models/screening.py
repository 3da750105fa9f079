"""Finding the likeliest word without computing every logit in float32.

An 8-bit product, four times as fast, rules out nearly all words, and the rest are computed again.
With ĥ and ŵ for the rounded h and w, |h·w − ĥ·ŵ| ≤ ‖h‖ ‖w − ŵ‖ + ‖h − ĥ‖ ‖ŵ‖, so the best word is
never ruled out.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from models.interface import UNKNOWN
from models.linear import Linear, by_units

_BLOCK = 64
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


def screened(output: Linear, hidden: Tensor) -> Tensor:
    """`output(hidden)` for `hidden` (rows, width) within ±1, as an LSTM's states are.

    Exact are the special ids' logits and the largest of the rest. The others lie below that one.
    """
    words = output.out_features
    pays = words >= _LEAST_WORDS and torch.cpu.get_capabilities().get("avx2", False)
    if not pays or (rounded := output.prepared(hidden, _rounded)) is None:
        return output(hidden)
    levels = (hidden * _LEVELS).round().clamp(-_LEVELS, _LEVELS)
    logits = by_units(lambda rows: _product(rows, rounded), levels)
    error = hidden.norm(dim=1) * rounded.error
    error += (hidden - levels / _LEVELS).norm(dim=1) * rounded.norm + _SLACK

    blocks = logits.unflatten(1, (-1, _BLOCK))
    peaks = blocks.amax(2)
    floors = peaks.amax(1) - 2 * error
    rows, near = (peaks >= floors[:, None]).nonzero().unbind(1)
    hits, places = (blocks[rows, near] >= floors[rows, None]).nonzero().unbind(1)
    if len(hits) > _MOST_RIVALS * len(hidden) or not floors.isfinite().all():
        return output(hidden)
    rows, rivals = rows[hits], near[hits] * _BLOCK + places
    products = hidden.index_select(0, rows) * output.weight.index_select(0, rivals)
    logits[rows, rivals] = products.sum(1) + output.bias[rivals]
    special = slice(UNKNOWN + 1)
    logits[:, special] = F.linear(hidden, output.weight[special], output.bias[special])
    return logits[:, :words]


def _rounded(output: Linear) -> _Rounded:
    spare = -output.out_features % _BLOCK
    weight, bias = F.pad(output.weight, (0, 0, 0, spare)), F.pad(output.bias, (0, spare))
    bias[: UNKNOWN + 1] = bias[output.out_features :] = -torch.inf
    scales = weight.abs().amax(1, keepdim=True).clamp(min=1e-20) / _WEIGHT_LEVELS
    levels = (weight / scales).round_()
    packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
    near = levels.mul_(scales)
    norm = near.norm(dim=1).max().item()
    return _Rounded(packed, scales[:, 0], bias, near.sub_(weight).norm(dim=1).max().item(), norm)


def _product(levels: Tensor, rounded: _Rounded) -> Tensor:
    inputs = (levels + _ZERO).to(torch.uint8), 1 / _LEVELS, _ZERO
    weights = rounded.packed, rounded.scales, torch.zeros(1, dtype=torch.long), rounded.bias
    return torch.ops.onednn.qlinear_pointwise(
        *inputs, *weights, 1.0, 0, torch.float32, "none", [], ""
    )
