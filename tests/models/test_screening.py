import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from syncap.models.argmax import likeliest
from syncap.models.interface import END, PAD, START, UNKNOWN, forbid
from syncap.models.linear import Linear, fixed_weights
from syncap.models.screening import likeliest_words


def both(output, hidden, may_end=True):
    """The words found, and the plain logits."""
    with fixed_weights():
        return likeliest_words(output, hidden, may_end), forbid(output(hidden), may_end=may_end)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(2048, 2200), st.floats(0.01, 100), st.integers(0, 99))
def test_the_best_allowed_word_is_found_among_near_twins(rows, words, scale, seed):
    torch.manual_seed(seed)
    output = Linear(24, words)
    output.weight.data *= scale
    output.weight.data[1000:2000] = output.weight.data[:1000] + 1e-3 * scale * torch.randn(1000, 24)
    output.bias.data[1000:2000] = output.bias.data[:1000]
    output.bias.data[[PAD, START, UNKNOWN]] += 1000
    output.bias.data[END] += scale
    found, logits = both(output, (2 * torch.randn(rows, 24)).tanh(), may_end=seed % 2 == 0)
    torch.testing.assert_close(logits[torch.arange(rows), found], logits.amax(1))


@pytest.mark.parametrize("value", [0.0, torch.nan])
def test_equal_or_broken_weights_give_the_plain_choice(value):
    output = Linear(8, 2100)
    output.weight.data.fill_(value)
    output.bias.data.zero_()
    found, logits = both(output, torch.rand(3, 8))
    assert torch.equal(found, likeliest(logits))
