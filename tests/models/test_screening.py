import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from models.interface import UNKNOWN
from models.linear import Linear, fixed_weights
from models.screening import screened

FIRST = UNKNOWN + 1


def both(output, hidden):
    with fixed_weights():
        return screened(output, hidden), output(hidden)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(2048, 2200), st.floats(0.01, 100), st.integers(0, 99))
def test_the_best_word_and_the_special_ids_are_exact(rows, words, scale, seed):
    torch.manual_seed(seed)
    output = Linear(24, words)
    output.weight.data *= scale
    output.weight.data[1000:2000] = output.weight.data[:1000] + 1e-3 * scale * torch.randn(1000, 24)
    output.bias.data[1000:2000] = output.bias.data[:1000]
    output.bias.data[:FIRST] += 1000
    found, exact = both(output, torch.randn(rows, 24).tanh())
    torch.testing.assert_close(found[:, :FIRST], exact[:, :FIRST])
    best, word = found[:, FIRST:].max(1, keepdim=True)
    for value in (best, exact[:, FIRST:].gather(1, word)):
        torch.testing.assert_close(value[:, 0], exact[:, FIRST:].amax(1))


@pytest.mark.parametrize("value", [0.0, torch.nan])
def test_equal_or_broken_weights_give_the_plain_logits(value):
    output = Linear(8, 2100)
    output.weight.data.fill_(value)
    output.bias.data.zero_()
    torch.testing.assert_close(*both(output, torch.rand(3, 8)), equal_nan=True)
