"""Linear layers whose float32 inference on a CPU goes through oneDNN.

torch's default there is MKL, which reaches under half of what AMD's processors can do.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MIN_ROWS = 64
"""With fewer, laying out the weights for oneDNN costs more than it saves."""


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As `torch.nn.functional.linear`."""
    if (
        inputs.is_cpu
        and inputs.dtype == weight.dtype == torch.float32
        and inputs.numel() >= _MIN_ROWS * weight.shape[1]
        and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))
        and torch.backends.mkldnn.is_available()
    ):
        return F.linear(inputs.contiguous().to_mkldnn(), weight, bias).to_dense()
    return F.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)
