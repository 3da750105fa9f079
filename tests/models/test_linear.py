import pytest
import torch
from torch import nn

from syncap.models.linear import Linear, fixed_weights


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3,), (70,), (9, 11)])
@pytest.mark.parametrize("inference", [torch.no_grad, fixed_weights])
def test_inference_equals_torchs_own_layer(shape, bias, inference):
    torch.manual_seed(0)
    layer, inputs = Linear(20, 33, bias), torch.randn(*shape, 40)[..., ::2]
    with inference():
        torch.testing.assert_close(layer(inputs), nn.Linear.forward(layer, inputs))


def test_weights_that_change_between_two_searches_are_laid_out_again():
    layer, inputs = Linear(20, 33), torch.randn(5, 20)
    for _ in range(2):
        layer.weight.data += 1
        with fixed_weights():
            torch.testing.assert_close(layer(inputs), nn.Linear.forward(layer, inputs))
