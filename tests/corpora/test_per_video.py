"""Layouts with a file for each video, and those of other people's training code."""

import json

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.captioning.rows import SUFFIXES, TEXT_FORMATS, Row, as_table
from syncap.corpora.annotation_files import annotation_files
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

SRT = (
    "1\n00:00:00,000 --> 00:00:02,000\nA dog\nruns.\n\n2\n00:00:02,000 --> 00:00:04,500\nIt naps.\n"
)
CUES = {"a@0-2": ["A dog runs."], "a@2-4.5": ["It naps."]}


def test_sidecars_are_found_in_subfolders_and_keep_only_their_folders_splits(tmp_path):
    names = ["train/0", "train/test", "val/0", "test/cats/train"]
    touch_videos(tmp_path, *(f"{name}.mp4" for name in names))
    files = [write_text(tmp_path / f"{name}.txt", f"{name}\n\nagain\n") for name in names]
    write_text(tmp_path / "README.txt", "Not a caption.")
    corpus = read(tmp_path, videos=tmp_path)
    assert texts(corpus.captions) == {name: [name, "again"] for name in names}
    assert by_clip(corpus, "video") == {name: f"{name}.mp4" for name in names}
    assert by_clip(corpus, "split") == {name: name.partition("/")[0] for name in names}
    assert any("README.txt" in note and "Not used" in note for note in corpus.notes)
    assert set(files) <= set(annotation_files([tmp_path]))


def test_sidecars_may_lie_apart_from_their_videos(tmp_path):
    touch_videos(tmp_path, "v/a.mp4", "v/a (1).mp4", "c/a (1).txt")
    write_text(tmp_path / "c/A.mp4.txt", "x")
    corpus = read(tmp_path / "c", videos=tmp_path / "v")
    assert by_clip(corpus, "video") == {"A": "a.mp4"}
    assert corpus.rejects[0][1:3] == ("a (1)", "no caption")
    with pytest.raises(SyncapError, match="needs a video of its name"):
        read(tmp_path / "c")


def test_a_folders_table_is_read_and_not_its_subtitles(tmp_path):
    write_text(tmp_path / "a.srt", SRT)
    assert texts(read(tmp_path).captions) == CUES
    write_csv(tmp_path / "captions.csv", [("a", "x")])
    assert texts(read(tmp_path).captions) == {"a": ["x"]}


def test_each_video_gives_one_english_subtitle_file(tmp_path):
    for name in ("a.srt", "a.de.srt"):
        write_text(tmp_path / name, SRT.replace("dog", "Hund"))
    write_text(tmp_path / "a.en-US.vtt", "WEBVTT\n\n" + SRT.replace(",", "."))
    assert texts(read(tmp_path).captions) == CUES


def test_webvtts_notes_ids_and_markup_are_no_captions(tmp_path):
    text = (
        "WEBVTT\n\nfirst\n00:00.000 --> 00:02.000 align:start\n"
        "<v Ann>A<00:00:00.500><c> dog</c><00:00:01.000> runs.\n\n"
        "NOTE check this\n\nsecond\n00:02.000 --> 00:04.500\nIt&#32;naps.\n"
    )
    assert texts(read(write_text(tmp_path / "a.vtt", text)).captions) == CUES


@pytest.mark.parametrize("typed", ["2 --> 4", "00:00:02,000 --> 00:04"])
def test_a_mistyped_cue_is_refused_by_its_line(tmp_path, typed):
    with pytest.raises(SyncapError, match="line 7: the cue's times"):
        read(write_text(tmp_path / "a.srt", SRT.replace("00:00:02,000 --> 00:00:04,500", typed)))


@given(st.lists(st.sampled_from(["42", "a < b and c > d", "R&D {x}", "at 1:30"]), min_size=1))
def test_any_cues_come_back(tmp_path_factory, captions):
    cues = [
        f"{n}\n00:{n:02}:00,000 --> 00:{n:02}:01,000\n{text}\n" for n, text in enumerate(captions)
    ]
    path = write_text(tmp_path_factory.getbasetemp() / "any.srt", "\n".join(cues))
    assert read(path).captions["text"].to_pylist() == captions


def test_a_table_for_each_video_gives_its_segments(tmp_path):
    header = ("start", "end", "text")
    write_csv(
        tmp_path / "a.csv", [("s", "s", ""), (0, 2, "A dog runs."), (2, 4.5, "It naps.")], header
    )
    assert texts(read(tmp_path).captions) == CUES
    with pytest.raises(SyncapError, match="look like milliseconds"):
        read(write_csv(tmp_path / "b.tsv", [(0, 2000, "x")], header, delimiter="\t"))
    with pytest.raises(SyncapError, match="video_column"):
        read(write_csv(tmp_path / "c.csv", [("a", 0, 2, "x")], ("film", *header)))


def test_youcook2_keeps_its_subsets_and_passes_over_the_file_without_sentences(tmp_path):
    def video(subset, sentence):
        return {"subset": subset, "annotations": [{"segment": [1, 3], "sentence": sentence}]}

    database = {"a": video("training", "x"), "b": video("validation", "y")}
    write_json(tmp_path / "trainval.json", {"database": database})
    write_json(tmp_path / "test_segments_only.json", {"database": {"c": video("testing", "")}})
    corpus = read(tmp_path)
    assert by_clip(corpus, "split") == {"a_0": "train", "b_0": "val"}
    assert (by_clip(corpus, "end")["b_0"], corpus.rejects) == (3, [])


def test_records_take_the_split_of_their_group(tmp_path):
    groups = {
        "info": {"year": 1},
        "train": [{"video": "a", "caption": "x"}],
        "dev": {"b": ["a dog runs"]},
    }
    assert by_clip(read(write_json(tmp_path / "a.json", groups)), "split") == {
        "a": "train",
        "b": "val",
    }
    with pytest.raises(SyncapError, match="'eval' is not a split"):
        read(write_json(tmp_path / "a.json", groups | {"eval": [{"video": "c", "caption": "x"}]}))


def test_swinberts_other_files_add_nothing(tmp_path):
    for split in ("train", "val", "test"):
        row = f"videos/{split}1.mp4\t{json.dumps([{'caption': 'x'}, {'caption': 'y'}])}\n"
        for kind in ("caption", "label", "img", "caption.linelist"):
            write_text(tmp_path / f"{split}.{kind}.tsv", row)
    corpus = read(tmp_path)
    assert (len(corpus.captions), by_clip(corpus, "split")["videos/val1"]) == (6, "val")
    with pytest.raises(SyncapError, match="line 2, is not a video, a tab and a list"):
        read(write_text(tmp_path / "test.caption.tsv", row + row[:-9]))


def test_msvds_descriptions_take_the_lists_beside_them_and_yield_to_sentence_files(tmp_path):
    text = "# Descriptions\n\n-a_1_2 A bird bathes.\n-a_1_2 A bird.\nb_3_4 A cat.\n"
    path = write_text(tmp_path / "AllVideoDescriptions.txt", text)
    write_text(tmp_path / "test_list.txt", "-a_1_2")
    assert by_clip(read(path), "split") == {"-a_1_2": "test", "b_3_4": "train"}
    write_text(tmp_path / "sents_test.txt", "-a_1_2\ta bird")
    assert texts(read(tmp_path).captions) == {"-a_1_2": ["a bird"]}


def test_the_apostrophe_that_stops_a_formula_is_dropped(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("'-a.avi", "'=1"), ("b", "'tis")])
    assert texts(read(path).captions) == {"-a": ["=1"], "b": ["'tis"]}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_syncap_caption_writes_is_read_back(tmp_path, suffix):
    captions = ['-5 <b>"R&D"</b>, {x} at 00:00:01,000 --> noon', "A café."]
    rows = [Row("-a.mp4", 1.234, 3600.0, "Like this.", caption) for caption in captions]
    path = tmp_path / f"-a{suffix}"
    if suffix in TEXT_FORMATS:
        path.write_bytes(TEXT_FORMATS[suffix].encode(rows))
    else:
        pq.write_table(as_table(rows), path)
    assert texts(read(path).captions) == {"-a@1.234-3600": captions}
