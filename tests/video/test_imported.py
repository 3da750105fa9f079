import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from syncap.storage.features import FeatureFile
from syncap.storage.rejects import read_rejects
from syncap.video.imported import ImportedFeatures, import_features
from syncap.video.settings import FrameSettings
from tests.corpora.factories import read, write_csv

STEPS = np.arange(1, 25, dtype=np.float16).reshape(8, 3)
NAMES = st.sampled_from(["a", "v_a", "a.mp4", "a.2", "x/a", "video0", "video1", "vid1", "vid2"])


def hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def imported(out, path, *clip_ids):
    import_features([path], clip_ids, FrameSettings(count=4), out)
    return FeatureFile(out / "frames.h5")


@pytest.mark.parametrize(
    ("keys", "clips", "expected"),
    [
        ("vid1 vid2", "video0 video1 video2", {}),
        ("vid1 vid2 vid3", "video0 video1", {"video0": ["vid1"], "video1": ["vid2"]}),
        ("vid0 vid1 vid2", "video0", {}),
        ("vid1 vid2", "video1", {}),
        ("vid10000", "video9999", {"video9999": ["vid10000"]}),
        ("vid2 other", "video1", {}),
        ("vid2", "video1 vid2", {"vid2": ["vid2"]}),
        ("take.2", "take", {}),
        ("v_a", "a v_a", {"v_a": ["v_a"]}),
        ("x/a", "a x/a", {"x/a": ["x/a"]}),
    ],
)
def test_a_clip_gets_its_own_features_or_none(tmp_path, keys, clips, expected):
    path = hdf5(tmp_path / "in.h5", **dict.fromkeys(keys.split(), STEPS))
    assert ImportedFeatures([path]).match(clips.split()) == expected


@given(st.sets(NAMES, min_size=1), st.sets(NAMES))
def test_no_array_serves_two_clips_and_fewer_clips_keep_theirs(tmp_path_factory, keys, clips):
    path = hdf5(tmp_path_factory.mktemp("keys") / "in.h5", **dict.fromkeys(keys, STEPS))
    features = ImportedFeatures([path])
    matched = features.match(clips)
    used = [name for names in matched.values() for name in names]
    assert len(used) == len(set(used))
    assert all(matched[clip] == [clip] for clip in clips & keys)
    assert features.match(list(matched)[1:], subset=True).items() <= matched.items()


def test_npy_files_are_found_with_or_without_folder_extension_and_prefix(tmp_path):
    (tmp_path / "train").mkdir()
    for name in ("train/a", "b.mp4", "v_c"):
        np.save(tmp_path / f"{name}.npy", STEPS)
    features = ImportedFeatures([tmp_path])
    assert all(features.match([clip_id]) for clip_id in ("train/a", "a", "b", "c"))
    assert len(features.files()) == 3


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (STEPS, STEPS[1::2]),
        (np.pad(STEPS, [(0, 50), (0, 0)]), STEPS[1::2]),
        (STEPS[None, :, :, None, None], STEPS[1::2]),
        (STEPS[:2], STEPS[:2]),
        (STEPS[0], STEPS[:1]),
    ],
)
def test_real_steps_are_sampled_evenly_and_padded(tmp_path, array, expected):
    features, length = imported(tmp_path, hdf5(tmp_path / "in.h5", a=array), "a").read("a")
    assert (features.shape, features.dtype) == ((4, 3), np.float32)
    assert np.array_equal(features[:length], expected)
    assert not features[length:].any()


def test_an_unusable_array_costs_only_its_clip(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    bad = {
        "nan": STEPS * np.nan,
        "huge": np.full((2, 3), 1e300),
        "zeros": 0 * STEPS,
        "maps": np.ones((4, 3, 2)),
        "none": np.ones((0, 3)),
        "words": np.array(["a", "b"]),
        "pickled": np.array([{}, {}]),
    }
    for name, array in {"good": STEPS, **bad}.items():
        np.save(folder / name, array)
    (folder / "empty.npy").touch()
    assert imported(tmp_path, folder, *bad, "empty", "absent", "good").keys() == ["good"]
    assert [reject.clip_id for reject in read_rejects(tmp_path)] == [*bad, "empty", "absent"]


def test_two_widths_are_refused_with_both_clips(tmp_path):
    with pytest.raises(SyncapError, match="3 wide for 'a' and 8 wide for 'b'"):
        imported(tmp_path, hdf5(tmp_path / "in.h5", a=STEPS, b=STEPS.T), "a", "b")


def test_a_clip_in_two_files_is_refused_with_both(tmp_path):
    paths = [hdf5(tmp_path / name, a=STEPS) for name in ("rgb.h5", "flow.h5")]
    with pytest.raises(SyncapError, match=r"rgb\.h5.*flow\.h5"):
        ImportedFeatures(paths).read("a")


def test_a_path_without_features_is_refused(tmp_path):
    with pytest.raises(SyncapError, match=r"\[dataset\] features"):
        ImportedFeatures([tmp_path / "absent"]).files()


@pytest.mark.parametrize(
    "name", ["{clip}_{tag}", "{tag}/{clip}", "{clip}/{tag}", "i3d_{tag}/{clip}"]
)
def test_a_tag_chooses_each_streams_arrays(tmp_path, name):
    for clip, tag, width in ("a", "rgb", 3), ("b", "rgb", 3), ("a", "flow", 2):
        file = tmp_path / "in" / name.format(clip=clip, tag=tag)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, STEPS[:, :width])
    paths, table = (tmp_path / "in",), write_csv(tmp_path / "a.csv", [("a", "x"), ("b", "y")])
    corpus = read(table, features=paths, feature_streams=("frames:rgb", "motion:flow"))
    assert corpus.rejects == [("clip", "b", "no features", "the flow features have no such key")]
    import_features(paths, ["a"], FrameSettings(count=4), tmp_path, "motion", "flow")
    assert FeatureFile(tmp_path / "motion.h5").shape == (4, 2)


def test_a_suffix_that_all_share_is_dropped_and_two_need_the_setting(tmp_path):
    table, path = write_csv(tmp_path / "a.csv", [("a", "x"), ("b", "y")]), tmp_path / "in.h5"
    assert len(read(table, features=(hdf5(path, a_rgb=STEPS, b_rgb=STEPS),)).clips) == 2
    with pytest.raises(SyncapError, match=r"end in flow, rgb.*feature_streams = frames:rgb"):
        read(table, features=(hdf5(path, a_rgb=STEPS, a_flow=STEPS),))
    with pytest.raises(SyncapError, match="has 'rbg' in its name"):
        read(table, features=(path,), feature_streams=("frames:rbg",))
