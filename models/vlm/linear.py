"""The frozen networks' linear layers: in floats, or in 8-bit integers on an x86 CPU."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

_ZERO = 128
"""The unsigned byte that stands for 0."""
_MOST_MIXED = 64
"""The size of the Hadamard transform."""


class Linear(nn.Linear):
    """Left unfilled, since a checkpoint follows: random weights would take seconds to draw."""

    def reset_parameters(self) -> None:
        pass


class Int8Linear(nn.Module):
    """A linear layer for inference, with a scale for each token and for each output.

    A transformer's activations have a few huge channels, which would leave the rest no precision.
    So inputs and weights are first rotated alike (Ashkboos et al. 2024), which spreads those
    channels over the others and changes no product.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        """`weights` are stacked, each (outputs, inputs)."""
        super().__init__()
        # Without VNNI, two products are summed in 16 bits, which weights of 7 bits can't overflow.
        most = 127 if _has("avx512_vnni") or _has("avx_vnni") else 63
        codes, scales = map(torch.cat, zip(*(_quantized(w, most) for w in weights), strict=True))
        self._packed = torch.ops.onednn.qlinear_prepack(codes.sub_(_ZERO).view(torch.int8), None)
        self._scales, self._zeros = scales[:, 0], torch.zeros(len(codes), dtype=torch.long)
        self._bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        codes, scales = _quantized(inputs.reshape(-1, inputs.shape[-1]), 127)
        weight = self._packed, self._scales, self._zeros
        outputs = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, _ZERO, *weight, None, 1.0, 0, inputs.dtype, "none", [], ""
        )
        if self._bias is None:
            outputs.mul_(scales.to(inputs.dtype))
        else:
            torch.addcmul(self._bias, outputs, scales.to(inputs.dtype), out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)


class DifferentiableInt8Linear(Int8Linear):
    """Passes gradients back in integers too, for which it holds its weights a second time."""

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        super().__init__(weights, bias)
        self._transposed = Int8Linear([torch.cat(list(weights)).T], None)

    def forward(self, inputs: Tensor) -> Tensor:
        return _WithBackward.apply(inputs, super().forward, self._transposed)


class _WithBackward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, forward: Any, backward: Any) -> Tensor:
        context.transposed = backward
        return forward(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradient), None, None


def has_int8(device: str) -> bool:
    """Whether `Int8Linear` is fast on the device."""
    return device == "cpu" and _has("avx2")


def _has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def _quantized(rows: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """(rows, width) → the rotated rows as bytes within `most` of zero, and (rows, 1) scales."""
    if rows.dtype == torch.bfloat16:
        bits, shift = rows.contiguous().view(torch.uint16), 16
    else:
        bits, shift = rows.float().contiguous().view(torch.uint32), 0
    codes, scales = _rotate_and_round(bits.numpy(), shift, most)
    return torch.from_numpy(codes), torch.from_numpy(scales)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _rotate_and_round(bits: np.ndarray, shift: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """`bits << shift` are float32s. A row stays in the processor's cache from start to end."""
    count, width = bits.shape
    codes, scales = np.empty((count, width), np.uint8), np.empty((count, 1), np.float32)
    stages = int(np.log2(min(width & -width, _MOST_MIXED)))
    row, spare = np.empty(width, np.float32), np.empty(width, np.float32)
    for number in range(count):
        source, target, words = bits[number], codes[number], row.view(np.uint32)
        for at in range(width):
            words[at] = np.uint32(source[at]) << np.uint32(shift)
        for _ in range(stages):
            _butterflies(row, spare)
            row, spare = spare, row
        # Without their signs, floats are in the order of their bits.
        words, largest = row.view(np.uint32), np.uint32(1 << 26)
        for at in range(width):
            largest = max(largest, np.uint32(words[at] & np.uint32(0x7FFFFFFF)))
        factor = np.float32(most) / np.uint32(largest).view(np.float32)
        scales[number, 0] = 2 ** (-stages / 2) / factor
        for at in range(width):
            target[at] = np.int32(row[at] * factor + np.float32(_ZERO + 0.5))
    return codes, scales


@numba.njit(cache=True)
def _butterflies(row: np.ndarray, out: np.ndarray) -> None:
    """A stage of the fast Walsh-Hadamard transform in Pease's form, whose stages are all alike."""
    low, high = row[: len(row) // 2], row[len(row) // 2 :]
    for at in range(len(low)):
        first, second = low[at], high[at]
        # An unsigned index needs no check for a negative one, which would stop vectorisation.
        out[np.uint64(2 * at)], out[np.uint64(2 * at + 1)] = first + second, first - second
