import numpy as np

from syncap.models.vlm.search import Hypothesis
from syncap.vlm.rerank import FINALISTS, Candidate, consensus, truest_in_form


def candidate(text, likelihood=0.0, tokens=(0,)):
    return Candidate(text, Hypothesis(list(tokens), [], [], likelihood))


def test_the_form_weight_decides_between_a_guess_in_form_and_a_safe_loose_caption():
    candidates, edits = [candidate("guess", -30), candidate("safe", -8)], np.array([0, 6])
    for weight, chosen in ((0.05, "safe"), (5, "guess")):
        assert truest_in_form(candidates, weight * edits, lambda _: np.zeros(2)) == chosen


def test_the_base_model_is_asked_about_a_few_distinct_captions_and_can_overrule_likelihood():
    candidates = [candidate(f"{number // 2}", -10 - number // 2) for number in range(20)]
    asked = []

    def verdicts(texts):
        asked.extend(texts)
        return np.array([3.0 if text == "2" else -1.0 for text in texts])

    assert truest_in_form(candidates, np.zeros(20), verdicts) == "2"
    assert asked == [str(number) for number in range(FINALISTS)]


def test_the_consensus_shares_the_samples_rare_words_and_not_just_their_common_ones():
    a, man, is_, cooking, talking, stop = range(6)
    shares = {a: 0.2, man: 0.05, is_: 0.05, cooking: 0.001, talking: 0.001}
    candidates = [
        candidate("talking", tokens=[a, man, is_, talking, stop]),
        candidate("cooking", tokens=[a, man, cooking, stop]),
    ]
    samples = [[a, man, is_, stop], [a, man, is_, stop], [cooking, stop], [is_, cooking, stop]]
    assert consensus(candidates, samples, shares) == "cooking"
    assert consensus(candidates, samples, {}) == "talking"
