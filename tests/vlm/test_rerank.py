from syncap.models.vlm.search import Hypothesis
from syncap.vlm.rerank import FINALISTS, Candidate, consensus, finalists, truest


def candidate(text, likelihood=0.0, tokens=(0,), cost=0.0):
    return Candidate(text, Hypothesis(list(tokens), [], [], likelihood), cost)


def test_the_form_weight_decides_between_a_guess_in_form_and_a_safe_loose_caption():
    for weight, chosen in ((0.05, "safe"), (5, "guess")):
        candidates = [candidate("guess", -30), candidate("safe", -8, cost=6 * weight)]
        assert truest(candidates, [0, 0]) == chosen


def test_the_base_model_is_asked_about_a_few_distinct_captions_and_can_overrule_likelihood():
    candidates = [candidate(f"{number // 2}", -10 - number // 2) for number in range(20)]
    asked = finalists(reversed(candidates))
    assert [one.text for one in asked] == [str(number) for number in range(FINALISTS)]
    assert truest(asked, [3.0 if one.text == "2" else -1.0 for one in asked]) == "2"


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
