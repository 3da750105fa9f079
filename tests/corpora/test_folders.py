import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.corpora.annotation_files import annotation_files
from syncap.errors import SyncapError
from tests.corpora.factories import by_clip, read, texts, touch_videos, write_csv, write_json

FOLDERS = {"train": "train", "validation": "val", "TestSet": "test"}


def videofolder(root, **folders):
    for folder, names in folders.items():
        touch_videos(root / folder, *names)
        rows = [(name, f"{folder}/{name}") for name in names]
        write_csv(root / folder / "metadata.csv", rows, ("file_name", "text"))
    return root


@given(
    st.fixed_dictionaries(
        dict.fromkeys(FOLDERS, st.sets(st.sampled_from([f"{n}.mp4" for n in range(6)]), min_size=1))
    ),
    st.booleans(),
)
def test_each_clip_keeps_its_folders_split_and_file(tmp_path_factory, folders, named):
    root = videofolder(tmp_path_factory.mktemp("set"), **folders)
    corpus = read(*([root / folder for folder in folders] if named else [root]), videos=root)
    assert len(corpus.clips) == sum(map(len, folders.values()))
    for clip in corpus.clips.to_pylist():
        assert texts(corpus.captions)[clip["clip_id"]] == [clip["video"]]
        assert clip["split"] == FOLDERS[clip["video"].partition("/")[0]]
    assert len(annotation_files([root])) == 3


def test_a_missing_video_is_not_replaced_by_another_splits(tmp_path):
    videofolder(tmp_path, train=["0.mp4", "1.mp4"], test=["2.mp4"])
    (tmp_path / "train/1.mp4").rename(tmp_path / "test/1.mp4")
    assert [reject[1:3] for reject in read(tmp_path, videos=tmp_path).rejects] == [
        ("1", "video not found")
    ]


def test_one_video_in_two_split_folders_tables_is_refused(tmp_path):
    videofolder(tmp_path, train=["0.mp4"], test=["0.mp4"])
    (tmp_path / "test/0.mp4").unlink()
    with pytest.raises(SyncapError, match="in both test and train"):
        read(tmp_path, videos=tmp_path)


def test_a_folder_that_may_be_either_split_is_refused(tmp_path):
    with pytest.raises(SyncapError, match="validation or the test split"):
        read(videofolder(tmp_path, train=["0.mp4"], eval=["1.mp4"]))


@pytest.mark.parametrize("typed_folders", [True, False])
def test_one_table_takes_splits_from_the_videos_folders(tmp_path, typed_folders):
    files = ["train/a.mp4", "train/crash test/b.mp4", "val/c.mp4", "test_videos/cats/d.mp4"]
    path = write_csv(tmp_path / "a.csv", [(f if typed_folders else f[-5], "x") for f in files])
    corpus = read(path, videos=None if typed_folders else touch_videos(tmp_path / "v", *files))
    assert corpus.clips["split"].to_pylist() == ["train", "train", "val", "test"]


def test_files_in_two_layouts_keep_their_splits(tmp_path):
    coco = {"annotations": [{"image_id": name, "caption": "x"} for name in "abc"]}
    test = write_csv(tmp_path / "test.csv", [("t", "x")])
    splits = by_clip(read(write_json(tmp_path / "train.json", coco), test), "split")
    assert [clip for clip, split in splits.items() if split == "test"] == ["t"]


def test_titles_keyed_by_video_are_not_mixed_into_a_folders_captions(tmp_path):
    write_json(tmp_path / "titles.json", {"a": "My holiday"})
    assert texts(read(tmp_path).captions) == {"a": ["My holiday"]}
    write_csv(tmp_path / "captions.csv", [("a", "x")])
    assert texts(read(tmp_path).captions) == {"a": ["x"]}
