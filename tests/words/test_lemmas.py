import pytest

from syncap.words.lemmas import lemma
from syncap.words.stopwords import content_words


@pytest.mark.parametrize(
    ("word", "tag", "expected"),
    [
        ("singing", None, "sing"),
        ("women", None, "woman"),
        ("ran", None, "run"),
        ("saw", None, "saw"),
        ("zzyzx", None, "zzyzx"),
        ("saw", "VBD", "see"),
        ("building", "NN", "building"),
        ("vlogging", "VBG", "vlog"),
        ("knives", "NNS", "knife"),
        ("3.5", "NNS", "3.5"),
        ("", "VB", ""),
    ],
)
def test_known_lemmas(word, tag, expected):
    assert lemma(word, tag) == expected


def test_content_words_keep_their_order():
    assert content_words(["the", "man", "'s", "dog", "is", "n't", "wet"]) == ["man", "dog", "wet"]
