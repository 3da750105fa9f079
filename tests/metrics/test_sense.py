import numpy as np
import pytest

from syncap.metrics.fluency import sensible, stutters
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a model on a runway runway", True),
        ("a a dog", True),
        ("a dog runs in a park in a park today", True),
        ("a dog runs round and round", False),
        ("a man in a hat and a man in a coat", False),
        ("a very very old dog", False),
        ("", False),
    ],
)
def test_a_stutter_is_a_word_or_a_phrase_twice_running(text, expected):
    assert stutters(text.split()) == expected


def test_the_mark_eases_with_length_and_an_empty_caption_fails():
    sentences = [["a"], ["a"], ["a", "b"], ["a", "a"], [], ["long"]]
    surprisals = np.array([[9, 1], [11, 1], [11, 2], [1, 2], [np.nan] * 2, [np.nan] * 2])
    np.testing.assert_equal(sensible(sentences, surprisals, -10), [1, 0, 1, 0, 0, np.nan])


def test_the_real_judge_tells_english_from_nonsense():
    captions = ["A man is slicing an onion.", "a onion the slicing of gives is man white a"]
    card = Scorecard(["a", "a"], captions, {"a": ["a cook"]}, MetricSettings())
    card.measure(["sense"])
    assert card.rows["sense"].tolist() == [1, 0]
