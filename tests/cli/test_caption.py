import csv
import json
import random
import shutil
from pathlib import Path

import av
import pyarrow.parquet as pq
import pytest

from syncap.captioning import files
from syncap.captioning.captioner import Captioner
from syncap.captioning.outputs import OutputFile, open_output
from syncap.captioning.rows import TEXT_FORMATS, Row
from syncap.cli import main
from tests.captioning.echo import CODE, collection, write_uncompressed
from tests.video.factories import write_video


@pytest.fixture
def caption(tmp_path, monkeypatch, capsys):
    """The command, with `Echo`."""
    collection(tmp_path, monkeypatch)

    def run(*arguments, status=0):
        assert main(["caption", *arguments, "--model", "model", "--code", CODE]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def rows_of(name):
    if name.endswith(".parquet"):
        return pq.read_table(name).to_pylist()
    lines = Path(name).read_text("utf-8").splitlines()
    return list(csv.DictReader(lines) if name.endswith(".csv") else map(json.loads, lines))


def colours(rows):
    return [row["caption"].split()[0] for row in rows]


def test_a_file_of_blank_lines_holds_no_exemplar(tmp_path, capsys):
    (likes := tmp_path / "likes.txt").write_text("\n \n")
    assert main(["caption", "a.mp4", "--model", str(tmp_path), "--like-file", str(likes)]) == 1
    assert "likes.txt is empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ("--split scenes", [(0, 1.2, "red"), (1.2, 3.2, "green"), (3.2, 4.2, "blue")]),
        ("--split 1 --start 2", [(2, 3, "green"), (3, 4.2, "blue")]),
        ("--start 0:03.5 --end 4 --start 0 --end 1", [(3.5, 4, "blue"), (0, 1, "red")]),
    ],
)
def test_each_part_has_a_row_with_its_times(caption, options, parts):
    rows = list(map(json.loads, caption("talk.mp4", "--json", *options.split()).splitlines()))
    assert [(row["start"], row["end"], *colours([row])) for row in rows] == parts


@pytest.mark.parametrize("name", ["talk.srt", "talk.vtt"])
def test_ffmpeg_reads_the_subtitles(caption, name):
    caption("talk.mp4", "--split", "scenes", "-o", name)
    with av.open(name) as file:
        cues = [(p.pts, p.duration, bytes(p).split()[0]) for p in file.demux() if p.size]
    assert cues == [(0, 1200, b"red"), (1200, 2000, b"green"), (3200, 1000, b"blue")]


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_a_caption_stays_text_in_a_cue(suffix):
    text = TEXT_FORMATS[suffix].encode([Row("a", 3661.5, 3662, None, "<b>x\n\n0 --> 1")]).decode()
    assert (text.count("-->"), "<b>" in text, "x 0" in text) == (1, False, True)
    assert "01:01:01" in text


def test_no_cell_is_a_formula_and_a_path_stays_a_path():
    lines = TEXT_FORMATS[".csv"].encode([Row("-a.mp4", None, None, "=1, 2", "@b")]).splitlines()
    assert lines == [b"video,start,end,exemplar,caption", b"./-a.mp4,,,\"'=1, 2\",'@b"]


@pytest.mark.parametrize(
    "arguments",
    [
        "videos -n 2 -o a.jsonl",
        "videos -o a.csv",
        "videos -o a.parquet",
        "talk.mp4 --split 0.5 -o a.vtt",
    ],
)
def test_a_run_that_is_stopped_again_and_again_equals_an_unbroken_one(
    caption, arguments, monkeypatch
):
    """Each stop loses the end of the file, and leaves half a line in the journal."""
    *arguments, name = arguments.split()
    caption(*arguments, whole := f"whole-{name}")
    out, journal, chance, add = (
        Path(name),
        Path(f".{name}.syncap"),
        random.Random(0),
        OutputFile.add,
    )

    def add_and_stop(*given):
        add(*given)
        raise KeyboardInterrupt

    monkeypatch.setattr(OutputFile, "add", add_and_stop)
    for _ in range(4):  # Batches of 1, 2, 4 and the rest.
        assert "The same command goes on" in caption(*arguments, name, status=130)
        journal.write_bytes(journal.read_bytes() + b'[{"key": "vid')
        if out.suffix != ".parquet":
            out.write_bytes(out.read_bytes()[: chance.randrange(out.stat().st_size)])
    caption(*arguments, name)
    assert out.read_bytes() == Path(whole).read_bytes()


def test_only_new_mended_and_replaced_videos_are_captioned_again(caption):
    Path("videos/1.mp4").write_bytes(b"no video")
    assert "1.mp4" in caption("videos", "videos/0.mp4", "-o", "a.jsonl", status=1)
    assert len(rows_of("a.jsonl")) == 8
    for name in "019":
        shutil.copy("videos/2.mp4", f"videos/{name}.mp4")
    assert len(caption(str(Path("videos").absolute()), "-o", "a.jsonl", "--json").splitlines()) == 3
    rows = rows_of("a.jsonl")
    assert [Path(row["video"]).stem for row in rows] == list("2345678019")
    assert colours(rows[-3:]) == ["blue"] * 3


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_any_change_to_a_video_is_noticed(caption, name):
    """Its size and its middle stay the same."""
    for ends in ("red", "blue", "red"):
        write_uncompressed("a.y4m", ends, "green", ends)
        caption("a.y4m", "talk.mp4", "-o", name, "--end", "0.2")
        rows = rows_of(name)
        assert (len(rows), colours(row for row in rows if row["video"] == "a.y4m")) == (2, [ends])


def test_a_copied_collection_is_read_once_and_not_captioned(caption, monkeypatch):
    caption("videos", "-o", "a.jsonl")
    Path("videos").rename("old")
    shutil.copytree("old", "videos")
    assert not caption("videos", "-o", "a.jsonl", "--json")
    files._digest.cache_clear()
    monkeypatch.delattr(files, "file_digest")
    assert not caption("videos", "-o", "a.jsonl", "--json")
    assert len(rows_of("a.jsonl")) == 9


def test_a_video_that_is_replaced_while_it_is_captioned_is_done_again(caption, monkeypatch):
    def replacing(*given):
        shutil.copy("videos/2.mp4", "videos/0.mp4")
        return write(*given)

    write = Captioner._write
    with monkeypatch.context() as patch:
        patch.setattr(Captioner, "_write", replacing)
        caption("videos/0.mp4", "-o", "a.jsonl")
    caption("videos/0.mp4", "-o", "a.jsonl")
    assert colours(rows_of("a.jsonl")) == ["blue"]


def test_a_full_disk_after_a_replaced_video_loses_no_other(caption, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    caption("videos", "-o", "a.jsonl")
    shutil.copy("videos/2.mp4", "videos/0.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(OutputFile, "_append", full)
        caption("videos", "-o", "a.jsonl", status=1)
    assert len(caption("videos", "-o", "a.jsonl", "--json").splitlines()) == 1
    assert len(rows_of("a.jsonl")) == 9


def test_all_that_a_model_has_learnt_tells_it_from_another(caption):
    caption("talk.mp4", "-o", "a.jsonl")
    Path("model/vocabulary.json").write_text("[]")
    assert "changed: model" in caption("talk.mp4", "-o", "a.jsonl", status=1)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_nothing_is_overwritten_unasked(caption, name):
    def refused(reason, *options):
        before = Path(name).read_bytes()
        assert reason in caption("talk.mp4", "-o", name, *options, status=1)
        assert Path(name).read_bytes() == before

    Path(name).write_text("my notes")
    refused("no record of writing it")
    refused("outside the video", "--overwrite", "--start", "99")
    caption("talk.mp4", "-o", name, "--overwrite", "--end", "1")
    assert colours(rows_of(name)) == ["red"]
    refused("changed: exemplars, times", "--like", "A dog.")
    with open_output(Path(name), [], {}, overwrite=True):
        refused("Another syncap", "--end", "1")
    Path(name).write_text("my corrections")
    refused("has been changed", "--end", "1")
    Path(name).unlink()
    caption("talk.mp4", "-o", name, "--start", "3.5")
    assert colours(rows_of(name)) == ["blue"]


def test_sidecars_leave_existing_text_alone(caption):
    Path("videos/0.txt").write_text("mine")
    shutil.copy("videos/2.mp4", "videos/1.webm")
    said = caption("videos", "--sidecar", "-n", "2", status=1)
    assert "1.txt belongs to 1.mp4" in said
    assert "Skipping 1 of 10 videos" in said
    assert Path("videos/0.txt").read_text() == "mine"
    assert [line[:5] for line in Path("videos/1.txt").read_text().splitlines()] == ["green"] * 2
    caption("videos/0.mp4", "--sidecar", "--overwrite")
    assert Path("videos/0.txt").read_text() == "red plain of 1\n"


def test_a_bad_file_costs_a_split_run_that_file_alone(caption):
    Path("bad.mp4").write_bytes(b"no video")
    said = caption("bad.mp4", "talk.mp4", "--split", "scenes", "-o", "a.jsonl", status=1)
    assert "bad.mp4: unreadable video" in said
    assert colours(rows_of("a.jsonl")) == ["red", "green", "blue"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("talk.mp4 --start 0 --start 1 --end 2", "its own --end"),
        ("talk.mp4 --start soon", "not a time"),
        ("talk.mp4 --split 0", "Write scenes, or a number"),
        ("talk.mp4 --split 5 --sidecar", "Use -o FILE"),
        ("talk.mp4 -o talk.mp4 --overwrite", ".jsonl, .csv"),
        ("videos -o all.srt", "one video, not of 9"),
    ],
)
def test_a_mistake_gets_one_sentence(caption, arguments, message):
    assert message in caption(*arguments.split(), status=1)


def test_features_overwrites_nothing_unasked(tmp_path, capsys):
    video, out = write_video(tmp_path / "a.mp4"), tmp_path / "old.h5"
    out.write_text("earlier")
    assert main(["features", str(video), "-o", str(out)]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert out.read_text() == "earlier"
