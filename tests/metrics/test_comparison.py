import json
from itertools import count

import numpy as np
import pytest

from syncap.metrics.bootstrap import estimate_differences
from syncap.metrics.comparison import compare, run_scores, write_statistics
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings

CLIPS = np.random.default_rng(0).normal(5, 1, 60)


def card_of(scores, first=0):
    ids = [f"clip{number:03}" for number in range(first, first + len(scores))]
    references = {key: ["a dog"] for key in ids}
    card = Scorecard(ids, ["a dog"] * len(ids), references, MetricSettings(resamples=400))
    card.add_pooled("ted", np.asarray(scores))
    return card


@pytest.fixture
def evaluated(tmp_path):
    """The Evaluate folder of a system with this TED on each clip."""
    numbers = count()

    def write(scores, first=0):
        card, folder = card_of(scores, first), tmp_path / str(next(numbers))
        write_statistics(card, folder)
        (folder / "scores.json").write_text(json.dumps(card.summary({}, len(scores))))
        return folder

    return write


def test_one_seed_each_is_the_paired_test_of_syncap_score(evaluated):
    other = CLIPS + np.random.default_rng(1).normal(0.05, 0.3, 60)
    found = compare({"a": [evaluated(CLIPS)], "b": [evaluated(other)]})
    ours, theirs = (card_of(scores).statistics["ted"] for scores in (CLIPS, other))
    expected = estimate_differences({"ted": ours - theirs}, 400, 0)["ted"]
    assert found["a", "b"]["ted"].interval == pytest.approx(expected.interval)
    assert found["a", "b"]["ted"].p_value == found["b", "a"]["ted"].p_value == expected.p_value


@pytest.mark.parametrize("shifts", [[0], [0, 0.1, 0.5]])
def test_two_copies_of_a_system_never_differ(evaluated, shifts):
    copies = {name: [evaluated(CLIPS + shift) for shift in shifts] for name in "ab"}
    assert compare(copies)["a", "b"]["ted"].p_value == 1


def test_a_difference_that_rounds_to_zero_is_not_sure(evaluated):
    found = compare({"a": [evaluated(CLIPS + 0.001)], "b": [evaluated(CLIPS)]})
    assert not found["a", "b"]["ted"].sure


def test_scores_json_has_means_deviations_and_p_values(evaluated):
    seeds = [evaluated(CLIPS + shift) for shift in (1, 1.1, 1.2)]
    scores = run_scores({"a": seeds, "b": [evaluated(CLIPS)]})
    assert scores["a"]["ted"] == pytest.approx(CLIPS.mean() + 1.1)
    assert scores["a"]["ted_std"] == pytest.approx(0.1) and "ted_std" not in scores["b"]
    assert scores["a"]["ted_p_vs_b"] == scores["b"]["ted_p_vs_a"] < 0.05


def test_the_luck_of_the_seeds_is_seldom_called_sure(evaluated):
    random = np.random.default_rng(0)
    runs = {
        str(name): [evaluated(CLIPS + random.normal() + random.normal(0, 0.1, 60)) for _ in "123"]
        for name in range(14)
    }

    def share_sure(seeds):
        found = compare({name: folders[:seeds] for name, folders in runs.items()})
        return np.mean([one["ted"].sure for one in found.values()])

    assert share_sure(3) <= 0.05 and share_sure(1) > 0.5


def test_systems_are_compared_on_the_clips_that_they_share(evaluated):
    folders = {
        "all": evaluated(CLIPS),
        "some": evaluated(CLIPS[30:], 30),
        "no": evaluated([1.0], 99),
    }
    found = compare({name: [folder] for name, folder in folders.items()})
    assert found["all", "some"]["ted"].value == 0 and found["all", "no"] == {}
