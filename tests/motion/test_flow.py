import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.motion.flow import SOLVERS, SnippetSampler, camera_motion, flow_extractor, warped_flow
from syncap.motion.review import flow_picture, flow_quality
from syncap.motion.settings import FlowSettings
from syncap.motion.snippets import Snippets, displacements, quantise
from syncap.motion.views import centre_view, mirrored, view_batches
from syncap.storage.rejects import Reject
from syncap.video.clip import Clip
from tests.motion.factories import moving_frames, snippets_of, write_flow
from tests.video.factories import write_video

each_solver = pytest.mark.parametrize("solve", SOLVERS.values(), ids=SOLVERS)
SMALL = FlowSettings(segments=1, snippets=1, stored_size=64)


@each_solver
@pytest.mark.parametrize("pan", [(0, 0), (5, -2)])
def test_flow_is_the_objects_own_motion_whatever_the_camera_does(solve, pan):
    flow, _ = warped_flow(*moving_frames(2, pan=pan, move=(3, -2)), solve)
    assert flow[110:145, 150:185].mean((0, 1)) == pytest.approx([3, -2], abs=0.15)
    assert np.abs(flow[20:60, 20:320]).mean() < 0.1


@each_solver
def test_a_pure_pan_leaves_almost_no_flow(solve):
    frames = moving_frames(2, pan=(6, 3))
    assert np.abs(solve(*frames)).mean() > 4
    assert np.abs(warped_flow(*frames, solve)[0]).mean() < 0.05


def test_an_object_on_a_blank_background_is_not_taken_for_the_camera():
    assert camera_motion(*moving_frames(2, move=(4, 0), flat=True)) is None


def test_a_cut_has_no_camera_motion():
    assert camera_motion(moving_frames(1)[0], moving_frames(1, seed=5)[0]) is None


@pytest.mark.skipif(not hasattr(cv2, "optflow"), reason="needs OpenCV's contrib build")
def test_tvl1_agrees_with_opencv():
    frames = moving_frames(2, pan=(1, 0), move=(2, -1), size=(128, 96))
    expected = cv2.optflow.DualTVL1OpticalFlow_create().calc(*frames, None)
    assert np.abs(SOLVERS["tvl1"](*frames) - expected).mean() < 0.01


def test_displacements_are_bounded_and_quantised():
    assert quantise(np.array([-99, -20, 0, 10, 20, 99.0])).tolist() == [0, 0, 128, 191, 255, 255]


@pytest.mark.parametrize("size", [128, 256])
def test_stored_flow_is_in_reference_pixels_with_x_and_y_interleaved(size):
    settings = FlowSettings(segments=1, snippets=1, size=size, stored_size=64)
    fields = Snippets(snippets_of(moving_frames(6, move=(4, -2)), settings)).flow(0)
    assert fields.shape == (10, 64, 85)
    middle = displacements(fields)[:, 30:34, 40:44].mean((1, 2))
    assert middle == pytest.approx([4, -2] * 5, abs=0.6)


@given(st.integers(1, 500), st.integers(1, 7), st.integers(1, 4))
def test_snippets_are_consecutive_frames_inside_the_clip(n, segments, each):
    picked = SnippetSampler(FlowSettings(segments=segments, snippets=each)).pick(n)
    runs = np.reshape(picked, (segments, each, 6))
    assert runs.min() >= 0 and runs.max() < n
    assert n < 6 or (np.diff(runs) == 1).all()
    assert (np.diff(runs[:, 0, 0]) >= 0).all()
    centres = (np.arange(segments) + 0.5) / segments * n
    assert np.abs(runs[:, 0].mean(1) - centres).max() <= 4


def test_short_clips_give_snippets_and_a_broken_file_is_a_reject(tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    clips = [Clip(str(n), write_video(tmp_path / f"{n}.mp4", n)) for n in (1, 3)]
    extract = flow_extractor(FlowSettings(size=64, snippets=2))
    one, three, broken = (row for _, row in extract([*clips, Clip("b", tmp_path / "broken.mp4")]))
    assert Snippets(one).rows().shape == Snippets(three).rows().shape == (3, 2)
    assert (Snippets(one).flow(0) == 128).all()
    assert isinstance(broken, Reject)


def test_a_mirrored_view_is_the_view_of_the_mirrored_clip():
    frames = moving_frames(6, move=(4, 2))
    view, opposite = (
        centre_view(Snippets(snippets_of(clip, SMALL)), 32)
        for clip in (frames, [np.fliplr(frame).copy() for frame in frames])
    )
    for name, pixels in mirrored(view).items():
        assert np.abs(pixels.astype(int) - opposite[name])[:, 13:19, 14:18].mean() < 2


@given(st.integers(0, 30), st.integers(1, 7))
def test_batches_hold_each_item_once_in_order(count, size):
    batches = list(view_batches(lambda item: {"item": np.array(item)}, range(count), size))
    assert all(list(items) == views["item"].tolist() for items, views in batches)
    assert [item for items, _ in batches for item in items] == list(range(count))


def test_quality_and_picture_show_what_warping_and_flow_explain(tmp_path):
    write_flow(tmp_path, {"a/b": snippets_of(moving_frames(6, pan=(0, 3), move=(4, 0)), SMALL)})
    quality = flow_quality(tmp_path)
    assert quality["identity_share"] == 0
    assert quality["residual_raw"] > quality["residual_steadied"] > quality["residual_flow"]
    flow = flow_picture(tmp_path, "a/b")[:, 85:]
    assert flow[4, 10].min() > 230
    assert flow[30, 42, 0] > 200 and flow[30, 42, 1:].max() < 60
