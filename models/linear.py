"""Linear layers whose float32 inference on a CPU goes through oneDNN.

torch's default there is MKL, which reaches under half of what AMD's processors can do.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LEAST_ROWS = 32
"""With fewer, compiling a kernel for the shape costs more than it saves."""


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    if (
        torch.is_grad_enabled()
        or not (inputs.is_cpu and torch.backends.mkldnn.is_available())
        or not inputs.dtype == weight.dtype == torch.float32
        or inputs.numel() < _LEAST_ROWS * weight.shape[1]
        or torch.is_autocast_enabled("cpu")
    ):
        return F.linear(inputs, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)
