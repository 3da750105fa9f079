"""The systems that read motion and objects, from the videos to captions, on tiny networks."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from syncap.captioning.folder import describe, find_model
from tests.motion.factories import moving_frames
from tests.objects.test_objects import tiny_detr
from tests.pipeline.project import CONFIG
from tests.video.factories import write_video

SYSTEMS = ("css", "fusion", "gfn", "scvc", "scvc_guided")
KINDS = [
    ("a cat is chasing a bird", (1, 0.2, 0), (2, 0)),
    ("a woman is riding a horse", (0, 0.5, 1), (0, 2)),
]
SECTIONS = """\
[flow]
size = 64
stored_size = 32
snippets = 1
[motion]
model = network
crop = 32
epochs = 20
learning_rate = 0.003
[objects]
model = detr
frames = 2
size = 64
[roles]
folds = 2
[system.css]
width = 32
dropout = 0
[system.fusion]
width = 32
members = 1
beam = 4
[system.gfn]
width = 32
dropout = 0
epochs = 40
learning_rate = 0.01
"""


@pytest.fixture(scope="module")
def whole(untouched, tmp_path_factory):
    """Two kinds of clip, so unlike that tiny networks learn to tell them apart."""
    project = untouched.copy(tmp_path_factory.mktemp("streams") / "project")
    table = pd.read_csv(project.folder / "captions.csv")
    for number in range(13):
        caption, colour, move = KINDS[number % 2]
        frames = moving_frames(12, move=move, size=(96, 64), seed=number)
        write_video(project.video(number), [np.uint8(grey[..., None] * colour) for grey in frames])
        table.loc[table.video == f"clip{number}", "caption"] = caption
    table.to_csv(project.folder / "captions.csv", index=False)
    tiny_detr(project.folder)
    (project.folder / "luigi.cfg").write_text(CONFIG + "dropout = 0\n" + SECTIONS)
    project.edit("exemplar_only, seq2seq, scvc", ", ".join(SYSTEMS))
    project.edit("epochs = 2", "epochs = 20\npatience = 0\nlearning_rate = 0.02")
    project.build()
    return project


def test_every_stream_is_made_and_every_system_scored(whole):
    streams = {"frames", "rgb", "flow", "motion", "actions", "objects", "regions", "boxes"}
    assert {path.stem for path in whole.run.glob("*.h5")} == streams
    assert len(pd.read_parquet(whole.run / "triples.parquet")) == 13
    assert {*whole.results()["scores"]} == {*SYSTEMS}
    assert describe(whole.run / "models" / "gfn").system().reads() == ("frames", "motion")


def test_a_runs_folder_stands_for_the_guided_system_which_shares_a_training(whole):
    assert find_model(whole.run).name == "scvc_guided"
    assert sum(path.parent.name == "Train" for path in whole.artifacts()) == len(SYSTEMS) - 1


def test_with_nothing_to_do_torch_is_never_imported(whole):
    assert "torch" not in whole.imported("RunAll")


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_copied_model_captions_files_as_the_pipeline_did(whole, system, tmp_path, capsys):
    project = whole.copy(tmp_path / "project")
    model = shutil.copytree(project.run / "models" / system, tmp_path / "model")
    outputs = pd.read_parquet(project.run / "outputs" / f"{system}.parquet")
    project.forget()
    assert outputs.caption.nunique() > 1
    for clip_id, rows in outputs.groupby("clip_id"):
        likes = [word for like in rows.exemplar.dropna() for word in ("--like", like)]
        video = f"videos/{clip_id}.mp4"
        assert project.syncap("caption", video, "--model", model, "--json", *likes) == 0
        printed = capsys.readouterr().out.splitlines()
        assert [json.loads(line)["caption"] for line in printed] == rows.caption.tolist()


def test_a_model_is_scored_on_another_dataset_with_its_own_networks(whole, tmp_path):
    project = whole.copy(tmp_path / "project")
    model = shutil.copytree(project.run / "models" / "css", tmp_path / "model")
    first = pd.read_parquet(project.run / "outputs" / "css.parquet")
    project.forget()
    rows = "".join(f"clip{number},something moves,test\n" for number in (10, 11, 12))
    (project.folder / "captions.csv").write_text(f"video,caption,split\n{rows}")
    project.add_clips([20], "test")
    (project.folder / "luigi.cfg").write_text(f"{CONFIG}[system.kept]\nmodel = {model}\n")
    project.edit("exemplar_only, seq2seq, scvc", "kept")
    made = project.build()
    assert {"PredictTriples", "Evaluate"} <= made
    assert not made & {"Train", "TrainMotion", "TrainCrf", "ExtractFrames"}
    outputs = pd.read_parquet(project.run / "outputs" / "kept.parquet")
    assert outputs[outputs.clip_id != "clip20"].caption.tolist() == first.caption.tolist()


def test_an_edit_that_changes_no_mined_label_retrains_no_motion_network(
    whole, tmp_path, monkeypatch
):
    project = whole.copy(tmp_path / "project")
    project.edit("a cat is", "the cat is", "captions.csv")
    monkeypatch.delattr("syncap.motion.train.train_motion")
    assert "ExtractFlow" not in project.build("ExtractMotion")
    assert (project.run / "motion.h5").read_bytes() == (whole.run / "motion.h5").read_bytes()


def test_fetch_finds_every_part_without_the_dataset(whole, tmp_path, capsys):
    project = whole.copy(tmp_path / "project")
    shutil.rmtree(project.folder / "videos")
    assert project.syncap("fetch") == 0
    printed = capsys.readouterr().out
    assert {"network", "detr"} <= {*printed.splitlines()}
    assert "MiniLM" in printed
    (project.folder / "detr" / "model.safetensors").unlink()
    assert project.syncap("fetch") == 1
    assert "[objects] model" in capsys.readouterr().err


def test_fine_tuning_keeps_the_models_own_motion_network_and_crf(whole, tmp_path):
    project = whole.copy(tmp_path / "project")
    model = shutil.copytree(project.run / "models" / "css", tmp_path / "model")
    project.edit(", ".join(SYSTEMS), "tuned")
    project.edit("folds = 2", "folds = 2\nsubjects = 1")
    project.edit("[roles]", f"[system.tuned]\nbase = css\nstart_from = {model}\n[roles]")
    project.build()
    for file in ("crf/labels.json", "learnt/labels.json"):
        assert (project.run / "models/tuned" / file).read_bytes() == (model / file).read_bytes()
