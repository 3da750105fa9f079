import pytest
import torch
from torch import nn

from models.linear import Linear


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3,), (70,), (9, 11)])
def test_inference_equals_torchs_own_layer(shape, bias):
    torch.manual_seed(0)
    layer, inputs = Linear(20, 33, bias), torch.randn(*shape, 40)[..., ::2]
    with torch.no_grad():
        torch.testing.assert_close(layer(inputs), nn.Linear.forward(layer, inputs))
