import pytest

from syncap.corpora.annotation_files import annotation_files
from syncap.errors import SyncapError
from tests.corpora.factories import (
    by_clip,
    numbered,
    read,
    texts,
    touch_videos,
    write_csv,
    write_json,
    write_text,
)

MSVD_CSV = (
    ",VideoID,Start,End,WorkerID,Source,AnnotationTime,Language,Description\n"
    '0,-a_b,5,8,1,clean,9,English,"A bird\nbathes\ufeff."\n'
    "1,-a_b,5,8,1,clean,9,German,Ein Vogel\n"
    "2,-a_b,5,8,1,clean,9,English,na\n"
)


def msrvtt(path, splits, captions=("a man (sings", "a man (sings")):
    videos = [
        {"video_id": name, "split": split, "start time": 137.7, "end time": 149.4}
        for name, split in splits.items()
    ]
    sentences = [{"video_id": name, "caption": text} for name in splits for text in captions]
    return write_json(path, {"videos": videos, "sentences": sentences})


def activity(*times):
    return {"duration": 10, "timestamps": times, "sentences": [" After,the man."] * len(times)}


@pytest.fixture
def msvd(tmp_path):
    names = {"train": "-a_b_1_2", "val": "-a_b_3_4", "test": "-a_b_5_8"}
    mapping = "".join(f"{name} vid{n}\r\n" for n, name in enumerate(names.values()))
    write_text(tmp_path / "youtube_mapping.txt", mapping)
    for n, (split, name) in enumerate(names.items()):
        write_text(tmp_path / f"{split}_list.txt", name)
        write_text(tmp_path / f"sents_{split}_lc_nopunc.txt", f"vid{n}\tna\nvid{n}\ta bird\n")
    write_text(tmp_path / "corpus.csv", MSVD_CSV)
    return tmp_path


def test_msrvtts_two_files_are_read_together_with_repeats_and_without_times(tmp_path):
    first = msrvtt(tmp_path / "a.json", {"video0": "train", "video1": "validate"})
    corpus = read(first, msrvtt(tmp_path / "b.json", {"video2": "test"}))
    assert by_clip(corpus, "split") == {"video0": "train", "video1": "val", "video2": "test"}
    assert corpus.clips["start"].null_count == corpus.clips["end"].null_count == 3
    assert texts(corpus.captions)["video0"] == ["a man (sings"] * 2


@pytest.mark.parametrize("spelling", ["val", "valid", "validate", "dev", " Validation "])
def test_the_validation_split_has_many_spellings(tmp_path, spelling):
    assert by_clip(read(msrvtt(tmp_path / "a.json", {"v": spelling})), "split") == {"v": "val"}


def test_a_long_reference_is_kept_whole(tmp_path):
    long = " ".join(["word"] * 70)
    assert texts(read(msrvtt(tmp_path / "a.json", {"v": "test"}, [long])).captions) == {"v": [long]}


def test_a_clip_in_two_files_splits_is_named(tmp_path):
    msrvtt(tmp_path / "a.json", {"video7": "train"})
    msrvtt(tmp_path / "b.json", {"video7": "test"})
    with pytest.raises(SyncapError, match="'video7' is in both train and test"):
        read(tmp_path)


def test_activitynet_segments_are_clamped_rejected_and_numbered_by_index(tmp_path):
    times = [0, 10.01], [2, 2], [5, 3], [1, 1.2], [1, 1.2]
    corpus = read(write_json(tmp_path / "a.json", {"v_x": activity(*times)}))
    assert by_clip(corpus, "end") == {"v_x_0": 10, "v_x_3": 1.2, "v_x_4": 1.2}
    assert [reject.reason for reject in corpus.rejects] == ["empty segment", "reversed segment"]


def test_activitynet_tests_on_val_1_and_carves_validation_by_video(tmp_path):
    write_json(tmp_path / "train.json", {f"v_{n}": activity([0, 1], [1, 2]) for n in range(40)})
    write_json(tmp_path / "val_1.json", {"v_t": activity([0, 1])})
    write_json(tmp_path / "val_2.json", {"v_t": activity([0, 3], [3, 4])})
    write_json(tmp_path / "train_ids.json", ["v_0"])
    splits = by_clip(read(tmp_path), "split")
    assert [clip for clip, split in splits.items() if split == "test"] == ["v_t_0"]
    assert "val" in splits.values()
    assert all(splits[f"v_{n}_0"] == splits[f"v_{n}_1"] for n in range(40))


def test_activitynet_finds_videos_with_or_without_v_and_with_any_extension(tmp_path):
    path = write_json(tmp_path / "a.json", {name: activity([0, 1]) for name in ("v_a", "v_b", "c")})
    corpus = read(path, videos=touch_videos(tmp_path / "v", "v_a.mkv", "b.webm", "v_c.mp4"))
    assert corpus.clips["video"].to_pylist() == ["v_a.mkv", "b.webm", "v_c.mp4"]


def test_msvds_csv_gives_its_english_rows_as_they_are(tmp_path):
    corpus = read(write_text(tmp_path / "corpus.csv", MSVD_CSV))
    assert texts(corpus.captions) == {"-a_b_5_8": ["A bird bathes.", "na"]}
    assert by_clip(corpus, "start") == {"-a_b_5_8": None}


def test_msvds_csv_takes_its_split_from_the_lists_beside_it(msvd):
    assert by_clip(read(msvd / "corpus.csv"), "split") == {"-a_b_5_8": "test"}
    assert msvd / "test_list.txt" in annotation_files([msvd / "corpus.csv"])


def test_a_folder_gives_its_complete_layout_and_says_which(msvd):
    corpus = read(msvd)
    assert by_clip(corpus, "split") == {"-a_b_1_2": "train", "-a_b_3_4": "val", "-a_b_5_8": "test"}
    assert "Passed over corpus.csv" in corpus.notes[0]
    assert "sentence files" in corpus.notes[1]


def test_msvds_videos_go_by_either_name(msvd):
    corpus = read(msvd, videos=touch_videos(msvd / "v", "-a_b_1_2.avi", "vid1.avi"))
    assert by_clip(corpus, "video") == {"-a_b_1_2": "-a_b_1_2.avi", "-a_b_3_4": "vid1.avi"}


def test_vatex_gives_english_captions_and_splits_from_file_names(tmp_path):
    for part in ("training", "validation", "public_test_english"):
        clip = {"videoID": f"{part[0]}_000122_000132", "enCap": ["a", "b"], "chCap": ["一"]}
        write_json(tmp_path / f"vatex_{part}_v1.0.json", [clip])
    corpus = read(tmp_path)
    assert list(by_clip(corpus, "split").values()) == ["test", "train", "val"]
    assert texts(corpus.captions)["t_000122_000132"] == ["a", "b"]


def test_coco_names_a_clip_by_its_file_or_else_its_id(tmp_path):
    images = [{"id": 1, "file_name": "a.mp4", "split": "test"}, {"id": "007"}]
    annotations = [{"image_id": key, "caption": "x"} for key in ("1", "007", 9)]
    corpus = read(write_json(tmp_path / "a.json", {"images": images, "annotations": annotations}))
    assert list(texts(corpus.captions)) == ["a", "007", "9"]
    assert by_clip(corpus, "split")["a"] == "test"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"videos": [{"id": 1}], "sentences": []}, "text under 'video_id'"),
        ({"videos": 3, "sentences": []}, "a list under 'videos'"),
        (
            {"v_x": {"timestamps": [[0, 1]], "sentences": ["a", "b"]}},
            "v_x needs a start and an end",
        ),
        ([{"videoID": "a", "enCap": [None]}], "a list of sentences"),
        ({"annotations": [{"image_id": 1, "bbox": []}]}, "text under 'caption'"),
        ({"something": "else"}, "other layouts"),
    ],
)
def test_a_malformed_entry_is_named(tmp_path, value, message):
    with pytest.raises(SyncapError, match=message):
        read(write_json(tmp_path / "a.json", value))


def test_no_file_is_counted_twice(tmp_path):
    path = write_csv(tmp_path / "a.csv", numbered(3))
    assert len(read(path, tmp_path).captions) == 6
    write_csv(tmp_path / "a.tsv", numbered(3), delimiter="\t")
    with pytest.raises(SyncapError, match="two copies"):
        read(tmp_path)


def test_a_folder_without_annotations_says_what_it_has(tmp_path):
    write_csv(tmp_path / "budget.csv", [], header=("item", "price"))
    with pytest.raises(SyncapError, match=r"It has: budget\.csv"):
        read(tmp_path)


def test_activitynets_val_1_alone_is_not_trained_on(tmp_path):
    path = write_json(tmp_path / "val_1.json", {"v_t": activity([0, 1])})
    assert by_clip(read(path), "split") == {"v_t_0": "test"}


@pytest.mark.parametrize("line", ["My captions", "vid1,a bird", '"vid1"\t"a bird"'])
def test_a_line_of_msvd_that_names_no_clip_is_refused(tmp_path, line):
    with pytest.raises(SyncapError, match=r"line 2: .* is not the name of an MSVD clip"):
        read(write_text(tmp_path / "sents_train.txt", f"vid1\ta bird\n{line}\n"))


def test_msvds_files_may_have_titles_and_comments_but_no_third_column(msvd):
    clean = read(msvd).captions
    for file in msvd.glob("*.txt"):
        write_text(file, f"My captions\nid\tsentence\n\n{file.read_text()}\n# the end\n")
    assert read(msvd).captions == clean
    with pytest.raises(SyncapError, match="line 1, has more than a name and a caption"):
        read(write_text(msvd / "sents_val.txt", "vid1\ta bird\tchecked\n"))


def test_a_null_caption_costs_only_itself(tmp_path):
    coco = {"annotations": [{"image_id": "v", "caption": text} for text in ("x", None)]}
    for path in (
        write_json(tmp_path / "a.json", coco),
        msrvtt(tmp_path / "b.json", {"v": "test"}, ["x", None]),
    ):
        corpus = read(path)
        assert texts(corpus.captions) == {"v": ["x"]}
        assert [reject.reason for reject in corpus.rejects] == ["empty caption"]
