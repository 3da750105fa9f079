import numpy as np
import pytest

from syncap.metrics.bootstrap import Statistic, estimate

SCORES = np.random.default_rng(0).normal(size=400)


def mean_of(scores):
    return Statistic(np.column_stack([scores, np.ones(len(scores))]))


def test_the_interval_of_a_mean_is_two_standard_errors():
    found = estimate({"mean": mean_of(SCORES)}, 2000, seed=0)["mean"]
    error = 1.96 * SCORES.std() / 20
    assert found.interval == pytest.approx((found.value - error, found.value + error), abs=0.01)


def test_pairing_finds_a_shift_that_the_intervals_hide():
    better, worse = mean_of(SCORES + 0.01), mean_of(SCORES)
    found = estimate(
        {"a": better, "b": worse, "gain": better - worse, "none": worse - worse}, 999, 0
    )
    assert found["a"].interval[0] < found["b"].interval[1]
    assert found["gain"].interval == pytest.approx((0.01, 0.01))
    assert (found["gain"].p_value, found["none"].p_value) == (0.001, 1)


def test_one_clip_has_no_interval():
    assert estimate({"mean": mean_of([2.0])}, 100, 0)["mean"].interval is None
