import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from tests.corpora.factories import (
    by_clip,
    read,
    texts,
    touch_videos,
    write_csv,
    write_json,
    write_text,
)


def table(tmp_path, text, **settings):
    return read(write_text(tmp_path / "a.csv", text), **settings)


def test_ids_and_captions_stay_as_typed(tmp_path):
    corpus = table(tmp_path, "video,caption\n007,NA\n7,null\n007.mp4,1e3\ntake.2,=1+1\n")
    assert texts(corpus.captions) == {"007": ["NA", "1e3"], "7": ["null"], "take.2": ["=1+1"]}


def test_numbered_caption_columns_are_all_read(tmp_path):
    corpus = table(tmp_path, "File Name,Caption 1,Caption 2,Author\na,one,two,me\nb,,three,me\n")
    assert texts(corpus.captions) == {"a": ["one", "two"], "b": ["three"]}
    assert any("not used: Author" in note for note in corpus.notes)


def test_other_column_names_come_from_settings(tmp_path):
    text = "Film,Erste,Zweite,Teil,von,bis,Ort\na,x,y,Dev,1,2,Bonn\n"
    names = {"video": "film", "split": "teil", "start": "von", "end": "bis", "group": "ort"}
    settings = {f"{role}_column": name for role, name in names.items()}
    corpus = table(tmp_path, text, caption_columns=("erste", "zweite"), **settings)
    assert list(corpus.clips.to_pylist()[0].values()) == ["a@1-2", "val", "", 1, 2, "bonn"]
    assert texts(corpus.captions) == {"a@1-2": ["x", "y"]}
    with pytest.raises(SyncapError, match="video_column"):
        table(tmp_path, text)
    with pytest.raises(SyncapError, match="Did you mean 'scene'"):
        table(tmp_path, "video,caption,scene\na,b,c\n", group_column="scenes")


def test_a_segment_is_one_clip_however_its_times_are_written(tmp_path):
    text = "video,caption,Start (s),End\na,x,83,90\na,y,0:01:23,1:30\na,z,,5\na,w,NA,NA\na,v,9,3\n"
    corpus = table(tmp_path, text)
    assert texts(corpus.captions) == {"a@83-90": ["x", "y"], "a@0-5": ["z"], "a": ["w"]}
    assert [reject[:3] for reject in corpus.rejects] == [("clip", "a@9-3", "reversed segment")]


def test_a_clip_id_column_names_the_clips(tmp_path):
    corpus = table(tmp_path, "clip_id,video,caption,start,end\nfirst,a,x,0,1\nsecond,a,y,1,2\n")
    assert by_clip(corpus, "start") == {"first": 0, "second": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "video,caption,split\na,x,train\na.mp4,y,test",
            "row 3: the clip 'a' is in both train and test",
        ),
        ("video,caption,split\na,x,holdout", "row 2: 'holdout' is not a split"),
        ("video,caption,group\na,x,1\na,y,2", "row 3: the clip 'a' is in the groups"),
        ("video,caption,start\na,x,soon", "row 2: 'soon' is not a time"),
        ("video,caption\na,x\n,y", "row 3: a caption has no video"),
        ("video,caption,clip_id\na,x,1\nb,y,1", "row 3: the clip id '1'"),
        ("video,caption\n", "no clips"),
    ],
)
def test_a_contradiction_is_named(tmp_path, text, message):
    with pytest.raises(SyncapError, match=message):
        table(tmp_path, text)


def test_files_named_for_splits_give_the_splits(tmp_path):
    for name in ("train", "dev", "test"):
        write_csv(tmp_path / f"my_{name}.csv", [(name, "x")])
    assert by_clip(read(tmp_path), "split") == {"train": "train", "dev": "val", "test": "test"}


def test_missing_videos_and_captions_are_rejects_that_count_in_the_totals(tmp_path):
    videos = touch_videos(tmp_path / "v", "a.mp4", "c.mp4")
    text = "video,caption,split\n# a note\na,x,train\na,,train\nb,y,val\nc,,test\n"
    corpus = table(tmp_path, text, videos=videos)
    assert by_clip(corpus, "video") == {"a": "a.mp4"}
    assert corpus.totals == {"train": 1, "val": 1, "test": 1}
    assert {reject[:3] for reject in corpus.rejects} >= {
        ("clip", "b", "video not found"),
        ("clip", "c", "no caption"),
        ("caption", "a", "empty caption"),
    }


def test_two_spellings_of_one_file_are_one_clip(tmp_path):
    videos = touch_videos(tmp_path / "v", "sub/a.mp4")
    corpus = table(tmp_path, "video,caption\nsub\\a.mp4,x\nA,y\n", videos=videos)
    assert texts(corpus.captions) == {"sub/a": ["x", "y"]}
    with pytest.raises(SyncapError, match="both train and test"):
        table(tmp_path, "video,caption,split\nsub/a,x,train\na,y,test\n", videos=videos)


def test_two_paths_never_share_one_file(tmp_path):
    videos = touch_videos(tmp_path / "v", "1.mp4")
    with pytest.raises(SyncapError, match="'cats/1' and 'dogs/1'"):
        table(tmp_path, "video,caption\ncats/1,x\ndogs/1,y\n", videos=videos)


def test_files_that_differ_only_in_extension_are_two_clips(tmp_path):
    videos = touch_videos(tmp_path / "v", "a.mp4", "a.avi")
    corpus = table(tmp_path, "video,caption\na.mp4,x\na.avi,y\n", videos=videos)
    assert by_clip(corpus, "video") == {"a.mp4": "a.mp4", "a.avi": "a.avi"}


@pytest.mark.parametrize("header", ["start_sec,end_sec,set", "From,To,Partition"])
def test_other_usual_names_for_times_and_splits_are_read(tmp_path, header):
    corpus = table(tmp_path, f"video,caption,{header}\na,x,1,2,test\nTotal,,1,2,\n")
    assert (by_clip(corpus, "split"), corpus.rejects) == ({"a@1-2": "test"}, [])


@pytest.mark.parametrize(
    ("header", "settings", "message"),
    [
        ("start_frame,end_frame", {}, "'start_frame' is not in seconds"),
        ("start (ms),end", {"start_column": "start (ms)"}, "is not in seconds"),
        ("start,duration", {}, "but no end"),
    ],
)
def test_times_in_another_form_are_never_misread(tmp_path, header, settings, message):
    with pytest.raises(SyncapError, match=message):
        table(tmp_path, f"video,caption,{header}\na,x,1,2\n", **settings)


def test_frame_numbers_may_stand_beside_seconds(tmp_path):
    corpus = table(tmp_path, "video,caption,start,end,start_frame\na,x,1,2,25\n")
    assert by_clip(corpus, "start") == {"a@1-2": 1}


@pytest.mark.parametrize("start", ["00:00:00", "45", "0:45.5"])
def test_times_that_a_spreadsheet_may_have_made_hours_are_refused(tmp_path, start):
    text = f"video,caption,start,end\na,x,{start},01:23:00"
    with pytest.raises(SyncapError, match="row 2: the time '01:23:00' is ambiguous"):
        table(tmp_path, text)
    for cleared in (".0", "\nb,x,0,00:00:07"):
        assert table(tmp_path, text + cleared).clips["end"][0].as_py() == 4980


@pytest.mark.parametrize("cell", [["one", "two"], {"en": "one"}])
def test_a_list_or_an_object_in_a_cell_is_no_caption(tmp_path, cell):
    with pytest.raises(SyncapError, match=r"row 3: .* is no sentence"):
        read(write_csv(tmp_path / "a.csv", [("a", "[music] a band [sings]"), ("b", cell)]))


def test_a_spreadsheets_error_is_no_caption(tmp_path):
    corpus = table(tmp_path, "video,caption\na,#N/A\na,N/A\n")
    assert texts(corpus.captions) == {"a": ["N/A"]}
    assert corpus.rejects == [("caption", "a", "a spreadsheet's error", "#N/A")]


def test_a_test_file_beside_an_unnamed_one_stays_out_of_training(tmp_path):
    write_csv(tmp_path / "captions.csv", [(name, "x") for name in "abc"])
    write_csv(tmp_path / "test.csv", [("t", "x")])
    splits = by_clip(read(tmp_path), "split")
    assert [clip for clip, split in splits.items() if split == "test"] == ["t"]


def test_a_split_with_a_mistyped_header_is_not_passed_over(tmp_path):
    write_csv(tmp_path / "train.csv", [("a", "x")])
    write_csv(tmp_path / "test.csv", [("b", "x")], ("video", "captoin"))
    with pytest.raises(SyncapError, match=r"test\.csv needs a header row"):
        read(tmp_path)


@pytest.mark.parametrize("copy", ["a (1)", "a - Copy", "a copy 2"])
def test_a_file_managers_copy_is_not_counted_twice(tmp_path, copy):
    write_csv(tmp_path / f"{copy}.csv", [("a", "x")])
    assert texts(read(tmp_path).captions) == {"a": ["x"]}
    write_csv(tmp_path / "a.csv", [("a", "x")])
    with pytest.raises(SyncapError, match="two copies"):
        read(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "video,caption,notes\na,x,seen\nb,one, two\n",
        "video,caption,split,Caption 2,group\na,x,,,\nb,x,train,one, two\n",
        "video,caption 1,caption 2,caption 3\na,x,,\nb,one, two, three\n",
        "video,caption,notes\na,x,seen\nb,one, 2020\n",
        "video,caption,notes\na, x, seen\nb,one ,  two\n",
        "video,caption,notes\na,x,\nb,one, one and two\n",
        "caption,notes,video\nx,,a\none, two,b\n",
    ],
)
def test_an_unquoted_comma_is_not_lost_in_a_row_that_omits_a_cell(tmp_path, text):
    with pytest.raises(SyncapError, match="row 3: a comma ends the caption 'one'"):
        table(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        'video,caption,notes\na,"one", two\n',
        "video,caption,notes\na,one,two\n",
        "video,caption,notes\na, one, two\n",
        "video,caption,notes\na,one, two \n",
        "video,caption,split\na,one, train\n",
        "video,caption,rating\na, one, 5\nb,x,3\n",
        "caption,notes,video\none, two, a\n",
    ],
)
def test_a_space_after_a_separator_is_no_cut_caption(tmp_path, text):
    assert texts(table(tmp_path, text).captions)["a"] == ["one"]


def test_each_file_gives_the_named_caption_columns_that_it_has(tmp_path):
    write_json(tmp_path / "train.json", [{"video": "a", "caption": "x"}])
    write_json(tmp_path / "test.json", [{"video": "b", "gold": ["y", "z"]}])
    corpus = read(tmp_path, caption_columns=("caption", "gold"))
    assert texts(corpus.captions) == {"a": ["x"], "b": ["y", "z"]}
    with pytest.raises(SyncapError, match="No table has the column 'silver'"):
        read(tmp_path, caption_columns=("caption", "gold", "silver"))


@given(
    st.dictionaries(
        st.sampled_from(["a", "007", "test1", "sub/b", "video0"]),
        st.lists(st.sampled_from(["a dog runs", "a café, at night"]), min_size=1, max_size=3),
        min_size=1,
    ),
    st.sampled_from(
        [
            lambda name, said: said,
            lambda name, said: {"captions": said, "duration": 3},
            lambda name, said: [{"caption": text} for text in said],
            lambda name, said: [{"video_id": name, "sentence": text} for text in said],
        ]
    ),
)
def test_json_may_be_keyed_by_video(tmp_path_factory, captions, form):
    keyed = {f"{name}.mp4": form(name, said) for name, said in captions.items()}
    path = write_json(tmp_path_factory.getbasetemp() / "keyed.json", keyed)
    assert texts(read(path).captions) == captions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"train": ["a dog runs"], "test": ["a cat runs"]}', "needs a header"),
        ('{"held": [{"video": "a", "caption": "a dog runs"}]}', "needs a header"),
        ('{"a": "sports", "b": "https://example.com/b"}', "needs a header"),
        ('{"video": ["a", "b"], "caption": ["a dog runs", "a cat runs"]}', "Rename all but one"),
        ('{"a": "a dog runs", "a": "a cat runs"}', "the key 'a' twice"),
    ],
)
def test_other_objects_are_not_taken_for_captions_by_video(tmp_path, text, message):
    with pytest.raises(SyncapError, match=message):
        read(write_text(tmp_path / "a.json", text))


@pytest.mark.parametrize(
    ("video", "already_cut", "clip"),
    [
        ("video7", "auto", "video7"),
        ("x_000137_000141", "auto", "x_000137_000141"),
        ("beach", "auto", "beach@137.5-141"),
        ("beach", "yes", "beach"),
        ("video7", "no", "video7@137.5-141"),
    ],
)
def test_times_in_the_source_are_not_applied_to_a_cut_file(tmp_path, video, already_cut, clip):
    text = f"video,caption,url,start time,end time\n{video},x,watch?v=id,137.5,141\n"
    corpus = table(tmp_path, text, already_cut=already_cut)
    assert by_clip(corpus, "start") == {clip: 137.5 if "@" in clip else None}
    assert any("already_cut" in note for note in corpus.notes) == (already_cut != "no")


def test_a_video_with_two_segments_is_not_cut(tmp_path):
    text = "video,caption,url,start time,end time\nvideo7,x,u,1,2\nvideo7,y,u,2,3\n"
    assert len(table(tmp_path, text).clips) == 2
    with pytest.raises(SyncapError, match="row 3: 'video7' has two different times"):
        table(tmp_path, text, already_cut="yes")


def test_an_accent_is_one_character_however_it_was_stored(tmp_path):
    assert texts(table(tmp_path, "video,caption\na,cafe\u0301\n").captions) == {"a": ["caf\xe9"]}
