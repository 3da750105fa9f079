"""Linear layers whose float32 inference on a CPU goes through oneDNN.

torch's default there is MKL, which reaches under half of what AMD's processors can do.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Form = TypeVar("Form")

ROW_UNIT = 8
"""oneDNN compiles a kernel for each number of rows, so numbers are rounded up to a multiple."""
_LEAST_ROWS = 32
"""With fewer, laying out the weights for one product costs more than it saves."""
_forms: ContextVar[dict[tuple[object, ...], Any]] = ContextVar("forms")


@contextmanager
def fixed_weights() -> Iterator[None]:
    """`torch.no_grad`, and a promise that no weight changes, so that each is laid out only once."""
    token = _forms.set({})
    try:
        with torch.no_grad():
            yield
    finally:
        _forms.reset(token)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    if plain_inference(inputs, weight) and inputs.numel() >= _LEAST_ROWS * weight.shape[1]:
        return _product(inputs, weight, bias)
    return F.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        if (weight := self.prepared(inputs, _laid_out)) is None:
            return linear(inputs, self.weight, self.bias)
        return by_units(lambda rows: _product(rows, weight, self.bias), inputs)

    def prepared(self, inputs: Tensor, prepare: Callable[[Linear], Form]) -> Form | None:
        """`prepare(self)`, made once. None outside `fixed_weights`, or where oneDNN is not used."""
        if (forms := _forms.get(None)) is None or not plain_inference(inputs, self.weight):
            return None
        if (self, prepare) not in forms:
            forms[self, prepare] = prepare(self)
        return forms[self, prepare]


def by_units(product: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """`product` of the rows of `inputs` (..., width), given a multiple of `ROW_UNIT` of them."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    spare = -len(rows) % ROW_UNIT
    outputs = product(F.pad(rows, (0, 0, 0, spare)) if spare else rows)
    return outputs[: len(rows)].view(*inputs.shape[:-1], outputs.shape[1])


def plain_inference(inputs: Tensor, weight: Tensor) -> bool:
    """Whether this is float32 work without gradients, on a CPU that has oneDNN."""
    return (
        not torch.is_grad_enabled()
        and inputs.is_cpu
        and torch.backends.mkldnn.is_available()
        and inputs.dtype == weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    )


def _laid_out(layer: Linear) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(layer.weight, _LEAST_ROWS)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
