"""`CaptionVideos`, with a system that needs no network."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from syncap.captioning.captioner import Captioner
from syncap.captioning.extraction import Streams
from syncap.captioning.rows import Row
from syncap.captioning.shards import coco_results
from syncap.captioning.spec import ModelSpec
from syncap.settings.load import load_settings
from syncap.storage.rejects import Reject, read_rejects
from syncap.tasks.caption import CaptionVideos
from syncap.tasks.stage import Experiment
from syncap.video.clip import TIMED_OUT
from tests.captioning.echo import CODE, collection, write_uncompressed
from tests.pipeline.project import Project

OUTPUT = Path("data/captions")


@pytest.fixture
def project(tmp_path, monkeypatch):
    collection(tmp_path, monkeypatch)
    Path("luigi.cfg").write_text(
        f"[caption]\nvideos = videos\nmodel = model\ncode = {CODE}\nn = 2\nshard_size = 5\n"
    )
    return Project(tmp_path)


@pytest.fixture
def captioned(monkeypatch):
    """The names of the videos that the system has been given."""
    names, write = [], Captioner._write

    def noting(self, rows, *rest):
        names.extend(Path(row.video).name for row in rows)
        return write(self, rows, *rest)

    monkeypatch.setattr(Captioner, "_write", noting)
    return names


def seen():
    rows = pq.read_table(OUTPUT / "captions.parquet").to_pylist()
    return [(row["video"], row["caption"].split()[0]) for row in rows]


def test_only_new_and_replaced_videos_are_captioned_again(project, captioned):
    Path("videos/bad.mp4").write_bytes(b"no video")
    assert project.build("CaptionVideos") == {"CaptionVideos"}
    colours = ["red", "green", "blue"] * 3
    assert seen() == [(f"{n}.mp4", colour) for n, colour in enumerate(colours) for _ in range(2)]
    assert [row[1:3] for row in read_rejects(OUTPUT)] == [("bad.mp4", "unreadable video")]
    results = json.loads((OUTPUT / "results.json").read_bytes())
    assert [row["image_id"] for row in results] == list("012345678")
    assert not project.build("CaptionVideos")

    captioned.clear()
    for name in ("0", "9", "bad"):
        shutil.copy("videos/2.mp4", f"videos/{name}.mp4")
    project.build("CaptionVideos")
    assert sorted(captioned) == ["0.mp4", "9.mp4", "bad.mp4"]
    assert [dict(seen())[name] for name in captioned] == ["blue"] * 3


def test_a_videos_bytes_decide_and_not_its_size_middle_or_dates(project, captioned):
    project.edit("n = 2", "n = 1")
    write_uncompressed("videos/a.y4m", "red", "green", "red")
    project.build("CaptionVideos")
    captioned.clear()
    Path("videos").rename("old")
    shutil.copytree("old", "videos")
    assert (project.build("CaptionVideos"), captioned) == (set(), [])
    for ends in ("blue", "red"):
        write_uncompressed("videos/a.y4m", *[ends] * 3, "green", *[ends] * 3)
        project.build("CaptionVideos")
        assert dict(seen())["a.y4m"] == ends
    assert captioned == ["a.y4m"] * 2


def test_the_shipped_model_follows_its_sections(project):
    Path("luigi.cfg").write_text("[vlm]\nframes = 4\n[system.vlm]\nbeam = 2\nform_weight = 1\n")
    for overrides, weight in [((), 1), (["caption.form_weight=0"], 0)]:
        spec = Experiment(load_settings(None, overrides)).task(CaptionVideos).job.spec
        assert (spec.recipe.vlm.frames, spec.system.beam, spec.system.form_weight) == (4, 2, weight)


def test_a_collection_gets_the_commands_model_and_not_the_demos(project):
    Path("luigi.cfg").write_text("[caption]\nvideos = videos")
    spec = Experiment(load_settings()).task(CaptionVideos).job.spec
    assert spec.identity() == ModelSpec.of(None).identity()


def test_a_passing_fault_is_tried_again(project, captioned, monkeypatch):
    def hanging(self, clips):
        for clip, streams in zip(clips, of_clips(self, clips), strict=True):
            yield Reject("clip", "", TIMED_OUT) if clip.path.stem == "4" else streams

    of_clips = Streams.of_clips
    with monkeypatch.context() as patch:
        patch.setattr(Streams, "of_clips", hanging)
        project.build("CaptionVideos")
    assert "4.mp4" not in dict(seen())
    captioned.clear()
    project.build("CaptionVideos")
    assert (captioned, len(seen()), read_rejects(OUTPUT)) == (["4.mp4"], 18, [])


def test_an_edited_file_is_not_replaced(project, capsys):
    project.edit("videos = videos", "videos = talk.mp4")
    project.build("CaptionVideos")
    project.edit("n = 2", "split = scenes")
    project.build("CaptionVideos")
    assert [colour for _, colour in seen()] == ["red", "green", "blue"]
    assert not (OUTPUT / "results.json").exists()
    (OUTPUT / "captions.jsonl").write_text("mine")
    assert project.syncap("run", "CaptionVideos") == 1
    assert "captions.jsonl is not as syncap wrote it" in capsys.readouterr().err
    assert (OUTPUT / "captions.jsonl").read_text() == "mine"
    Path("artifact.json").write_text("{}")
    assert project.syncap("run", "CaptionVideos", "--set", "caption.output=.") == 1
    assert Path("artifact.json").read_text() == "{}"


def test_clean_leaves_the_captions_and_redo_does_not(project):
    project.build("CaptionVideos")
    assert project.syncap("clean", "--yes") == 0
    assert not project.build("CaptionVideos")
    assert project.syncap("redo", "CaptionVideos", "--yes") == 0
    assert project.build("CaptionVideos")


def test_a_dangling_link_is_a_reject(project):
    Path("videos/gone.mp4").symlink_to("unmounted/gone.mp4")
    project.build("CaptionVideos")
    assert [row[1] for row in read_rejects(OUTPUT)] == ["gone.mp4"]


def test_coco_ids_are_bare_names_unless_they_clash():
    def ids(*names):
        return [row["image_id"] for row in coco_results([Row(name) for name in names])]

    assert ids("a/x.mp4", "a/x.mp4", "b/y.avi") == ["x", "y"]
    assert ids("a/x.mp4", "b/x.mp4") == ["a/x.mp4", "b/x.mp4"]
