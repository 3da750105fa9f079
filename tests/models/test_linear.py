import pytest
import torch
from torch import nn

from syncap.models.linear import Linear


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3,), (70,), (9, 11)])
@torch.no_grad()
def test_inference_equals_torchs_own_layer_as_the_weights_change(shape, bias):
    torch.manual_seed(0)
    layer, inputs = Linear(20, 33, bias), torch.randn(*shape, 40)[..., ::2]
    for _ in range(2):
        torch.testing.assert_close(layer(inputs), nn.Linear.forward(layer, inputs))
        layer.weight += 1
