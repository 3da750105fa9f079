import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider as TheirCider
from pycocoevalcap.rouge.rouge import Rouge

from syncap.metrics import sentences
from syncap.metrics.bleu import bleu, bleu_statistics
from syncap.metrics.cider import Cider
from syncap.metrics.rouge import rouge_l
from syncap.metrics.sentences import Sentences
from tests.metrics.factories import cider_of


def sentence(least):
    return st.lists(st.sampled_from("abcd"), min_size=least, max_size=12)


clips = st.lists(
    st.tuples(sentence(0), st.lists(sentence(1), min_size=1, max_size=4)), min_size=2, max_size=5
)


@given(clips)
def test_scores_equal_those_of_pycocoevalcap(clips):
    outputs = Sentences.grouped([output] for output, _ in clips)
    references = Sentences.grouped(group for _, group in clips)
    theirs = [
        {clip: [" ".join(words) for words in group] for clip, (_, group) in enumerate(clips)},
        {clip: [" ".join(output)] for clip, (output, _) in enumerate(clips)},
    ]
    sums = bleu_statistics(outputs, references).sum(0)
    assert [bleu(sums, order) / 100 for order in (1, 2, 3, 4)] == pytest.approx(
        Bleu().compute_score(*theirs, verbose=0)[0]
    )
    assert rouge_l(outputs, references) == pytest.approx(Rouge().compute_score(*theirs)[1])
    assert Cider(references).score_clips(outputs, references) == pytest.approx(
        TheirCider().compute_score(*theirs)[1]
    )


def test_stored_frequencies_score_one_clip_as_they_would_among_all():
    references = [[[1, 2, 3, 4], [1, 2, 5]], [[6, 7, 2]], [[8, 9]]]
    outputs = [[1, 2, 3], [6, 7, 2], []]
    cider = Cider(references)
    together = cider_of(cider, outputs, references)
    assert together[0] > 0
    assert cider_of(cider, outputs[:1], references[:1]) == pytest.approx(together[:1])
    assert cider_of(cider, [[1], [1]], [[], []]).tolist() == [0, 0]
    assert len(cider_of(cider, [], [])) == 0


def test_the_size_of_a_chunk_changes_nothing(monkeypatch):
    words = np.random.default_rng(0).integers(5, size=(2, 6, 4, 9)).tolist()
    outputs, references = map(Sentences.grouped, words)
    whole = Cider(references).score_clips(outputs, references)
    monkeypatch.setattr(sentences, "_MATCHES_AT_ONCE", 3)
    assert Cider(references).score_clips(outputs, references) == pytest.approx(whole)
