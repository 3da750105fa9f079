import numpy as np
import pytest

from syncap.metrics.bootstrap import Statistic, estimate, estimate_differences, summarise_difference

SCORES = np.random.default_rng(0).normal(size=400)


def mean_of(scores):
    return Statistic(np.column_stack([scores, np.ones(len(scores))]))


def test_the_interval_of_a_mean_is_two_standard_errors():
    found = estimate({"mean": mean_of(SCORES)}, 2000, seed=0)["mean"]
    error = 1.96 * SCORES.std() / 20
    assert found.interval == pytest.approx((found.value - error, found.value + error), abs=0.01)


def test_pairing_finds_a_shift_that_the_intervals_hide():
    better, worse = mean_of(SCORES + 0.01), mean_of(SCORES)
    alone = estimate({"a": better, "b": worse}, 999, 0)
    assert alone["a"].interval[0] < alone["b"].interval[1]
    found = estimate_differences({"ted": better - worse, "cos": worse - worse}, 999, 0)
    assert found["ted"].interval == pytest.approx((0.01, 0.01))
    assert (found["ted"].p_value, found["cos"].p_value) == (0.001, 1)


@pytest.mark.parametrize("resamples", [100, 399, 999, 1000])
def test_a_difference_is_sure_just_when_its_interval_lacks_zero(resamples):
    skewed = np.random.default_rng(0).exponential(size=resamples) - 1
    found = [
        summarise_difference("ted", value, skewed + value, 50) for value in np.arange(-3, 3, 0.005)
    ]
    sure = [one.sure for one in found]
    assert sure == [not one.interval[0] <= 0 <= one.interval[1] for one in found]
    assert any(sure) and not all(sure)


def test_one_clip_has_no_interval():
    assert estimate({"mean": mean_of([2.0])}, 100, 0)["mean"].interval is None
