from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syncap.captioning.scenes import cut_frames
from syncap.captioning.splitting import LONGEST_SCENE, SHORTEST_SCENE, Splitting
from syncap.errors import SyncapError

durations = st.floats(SHORTEST_SCENE, 1000)


def lengths(parts, duration):
    """Of parts that cover the video with no gap."""
    assert parts[0][0] == 0
    assert abs(parts[-1][1] - duration) <= 0.001
    assert all(first[1] == second[0] for first, second in pairwise(parts))
    return np.diff(parts)[:, 0]


@settings(derandomize=True, database=None, deadline=None)
@given(durations, st.lists(st.floats(0, 100)))
def test_scenes_cover_the_video_and_are_neither_short_nor_long(duration, cuts):
    found = lengths(Splitting(split="scenes").parts(duration, cuts), duration)
    assert SHORTEST_SCENE - 0.002 < found.min() <= found.max() < LONGEST_SCENE + 0.002


@settings(derandomize=True, database=None, deadline=None)
@given(durations, st.floats(0.1, 100))
def test_equal_parts_cover_the_video_and_leave_no_sliver(duration, seconds):
    *whole, last = lengths(Splitting(split=seconds).parts(duration, []), duration)
    np.testing.assert_allclose(whole, seconds, atol=0.002)
    assert min(seconds / 2, SHORTEST_SCENE) - 0.002 < last < seconds + SHORTEST_SCENE + 0.002


def test_a_short_shot_loses_its_less_clear_cut():
    changes = np.full(100, 2.0)
    changes[[50, 53]] = 40, 80
    cuts = cut_frames(changes, 25) / 25
    assert Splitting(split="scenes").parts(4, cuts) == [(0, 2.12), (2.12, 4)]


def test_fast_motion_is_no_cut_even_where_frames_repeat():
    assert not len(cut_frames(np.tile([30.0, 0, 0, 0], 50), 25))


def test_an_impossible_start_is_named():
    with pytest.raises(SyncapError, match=r"From -5\.0 s to the end"):
        Splitting.of([-5])
