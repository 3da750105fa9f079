import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.metrics.cider import Cider
from syncap.metrics.diversity import lsa, self_cider
from syncap.metrics.sentences import Outputs, tokenized


def arranged(*clips):
    clip = np.repeat(np.arange(len(clips)), [len(texts) for texts in clips])
    outputs = Outputs(tokenized(text for texts in clips for text in texts), clip)
    return outputs.distinct, outputs.repeats


def test_a_known_lsa():
    found = lsa(*arranged(["a man runs", "a man sings", "the dog runs"]))
    assert found == pytest.approx([0.6920], abs=1e-4)


def test_diversity_runs_from_equal_captions_to_unrelated_ones():
    outputs = arranged(["a b c d"] * 3, ["a b c d", "e f g h"], ["", ""], ["alone"])
    cider = Cider([[["a"]], [["e"]], [["x"]]])
    np.testing.assert_allclose(lsa(*outputs), [0, 1, 0, np.nan])
    np.testing.assert_allclose(self_cider(*outputs, cider), [0, 1, 0, np.nan])


texts = st.lists(st.sampled_from("bcd"), min_size=1, max_size=3).map(" ".join)


@given(st.lists(st.lists(texts, min_size=2, max_size=6), min_size=1, max_size=3))
def test_lsa_equals_its_plain_definition(clips):
    expected = []
    for clip in clips:
        singular = np.linalg.svd([[text.count(word) for word in "bcd"] for text in clip])[1]
        expected.append(-np.log(singular.max() / singular.sum()) / np.log(len(clip)))
    assert lsa(*arranged(*clips)) == pytest.approx(expected, abs=1e-6)
