from collections import Counter

import pytest

from syncap.corpora.coverage import require_coverage, require_splits
from syncap.corpora.ingest import ingest
from syncap.corpora.settings import DatasetSettings
from syncap.errors import SyncapError
from tests.corpora.factories import by_clip, numbered, read, touch_videos, write_csv


def splits(tmp_path, rows, *columns, **settings):
    path = write_csv(tmp_path / "a.csv", rows, ("video", "caption", *columns))
    return by_clip(read(path, **settings), "split")


def test_adding_or_reordering_clips_moves_no_other(tmp_path):
    before = splits(tmp_path, numbered(1000))
    assert before.items() <= splits(tmp_path, numbered(1100)[::-1]).items()
    assert Counter(before.values()) == pytest.approx(
        {"train": 800, "val": 100, "test": 100}, abs=35
    )
    assert before != splits(tmp_path, numbered(1000), seed=1)


def test_a_group_stays_in_one_split(tmp_path):
    found = splits(tmp_path, [(n, "x", f"scene {n % 30}") for n in range(120)], "group")
    assert all(found[str(n)] == found[str(n % 30)] for n in range(120))
    assert len(set(found.values())) == 3


def test_validation_is_carved_from_training_alone(tmp_path):
    found = splits(tmp_path, [(n, "x", "test" if n < 20 else "") for n in range(100)], "split")
    assert {clip for clip, split in found.items() if split == "test"} == set(map(str, range(20)))
    assert set(found.values()) == {"train", "val", "test"}


def test_a_clip_without_a_split_joins_its_group(tmp_path):
    rows = [("a", "x", "test", "g"), ("b", "x", "", "g"), ("c", "x", "val", ""), ("d", "x", "", "")]
    assert list(splits(tmp_path, rows, "split", "group").values()) == [
        "test",
        "test",
        "val",
        "train",
    ]


@pytest.mark.parametrize("seed", range(30))
def test_three_usable_clips_fill_the_three_splits(tmp_path, seed):
    videos = touch_videos(tmp_path / "v", "c0.mp4", "c1.mp4", "c2.mp4")
    found = splits(tmp_path, numbered(9), videos=videos, seed=seed)
    assert sorted(found.values()) == ["test", "train", "val"]


def test_two_clips_are_read_but_refused_for_training(tmp_path):
    corpus = read(write_csv(tmp_path / "a.csv", numbered(2)))
    with pytest.raises(SyncapError, match="at least three"):
        require_splits(Counter(by_clip(corpus, "split").values()), corpus.totals)


@pytest.mark.parametrize("limit", [3, 10, 50])
def test_a_limit_keeps_every_split_and_only_clips_that_have_videos(tmp_path, limit):
    rows = [(n, "x", {0: "val", 2: "test"}.get(n, "train")) for n in range(200)]
    path = write_csv(tmp_path / "a.csv", rows, ("video", "caption", "split"))
    videos = touch_videos(tmp_path / "v", *(f"{n}.mp4" for n in range(0, 200, 2)))
    corpus = read(path, videos=videos, limit=limit)
    assert corpus.totals == {"train": limit - 2, "val": 1, "test": 1}
    assert len(corpus.clips) == limit
    assert not corpus.rejects


def test_imported_features_decide_which_clips_are_kept(tmp_path):
    settings = DatasetSettings(annotations=(write_csv(tmp_path / "a.csv", numbered(3)),))
    corpus = ingest(settings, {"c0", "c2"}.__contains__)
    assert by_clip(corpus, "video") == {"c0": "", "c2": ""}
    assert corpus.rejects[0][1:3] == ("c1", "no features")
    assert not len(ingest(settings, lambda clip_id: False).exemplars)


def test_losses_are_allowed_up_to_max_missing():
    require_coverage({"train": 85}, {"train": 100}, 0.15)
    with pytest.raises(SyncapError, match="16 of 100"):
        require_coverage({"train": 84}, {"train": 100}, 0.15)
    with pytest.raises(SyncapError, match="None of the 100"):
        require_coverage({}, {"train": 100}, 1)
