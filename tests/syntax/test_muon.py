import pytest
import torch

from syncap.syntax.muon import MuonAdamW


@pytest.mark.parametrize("shape", [(3, 8, 24), (3, 24, 8)])
def test_a_stack_moves_as_under_torchs_muon_and_the_rest_as_under_adamw(shape):
    torch.manual_seed(0)
    stack, vector = torch.randn(shape), torch.randn(5)
    matrices, copy = [one.clone() for one in stack], vector.clone()
    rates = {"lr": 0.1, "weight_decay": 0.1}
    optimizers = [
        MuonAdamW([{"params": [stack], "muon": True}, {"params": [vector]}], **rates),
        torch.optim.Muon(matrices, momentum=0.9, adjust_lr_fn="match_rms_adamw", **rates),
        torch.optim.AdamW([copy], **rates),
    ]
    for _ in range(4):
        stack.grad, vector.grad = torch.randn(shape), torch.randn(5)
        for weight, gradient in zip([*matrices, copy], [*stack.grad, vector.grad], strict=True):
            weight.grad = gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(stack, torch.stack(matrices), atol=0.01, rtol=0)  # It has bfloat16.
    assert torch.equal(vector, copy)
