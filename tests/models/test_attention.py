import pytest
import torch

from syncap.models.attention import Attention


@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_attention_equals_the_plain_equations(scale):
    torch.manual_seed(0)
    attention = Attention(7, 13, 21)
    query, values = scale * torch.randn(40, 7), torch.randn(40, 9, 13)
    memory = attention.remember(values, torch.randint(1, 10, (40,)))
    memory = memory._replace(bias=memory.bias - 5 * torch.rand(40, 9))
    hidden = (attention.query(query)[:, None] + attention.key(values)).tanh()
    weights = (hidden @ attention.score + memory.bias).softmax(1)
    with torch.no_grad():
        torch.testing.assert_close(attention(query, memory), (weights[..., None] * values).sum(1))
