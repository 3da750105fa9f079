"""`vlm_tuned` through a run, on a tiny base model."""

import json
import shutil

import h5py
import pyarrow.parquet as pq
import pytest
import torch

from syncap import Captioner
from syncap.errors import SyncapError
from syncap.storage.tensors import read_tensors
from syncap.training_loop import Checkpoint
from syncap.vlm import train
from syncap.vlm.card import ADAPTER, Card
from tests.pipeline.project import Project
from tests.vlm.factories import tiny_smolvlm

SECTIONS = """\
[vlm]
model = base
[system.vlm_tuned]
start = new
descriptions = 32
exemplars = 10
epochs = 3
learning_rate = 0.02
beam = 2
draws = 1
[system.plain]
base = vlm_tuned
imitate = no
[system.scvc]"""


@pytest.fixture(scope="module")
def tuned(untouched, tmp_path_factory):
    project = untouched.copy(tmp_path_factory.mktemp("tuned") / "project")
    tiny_smolvlm(project.folder / "base")
    project.edit("exemplar_only, seq2seq, scvc", "vlm_tuned, plain")
    project.edit("[system.scvc]", SECTIONS)
    project.build()
    return project


@pytest.fixture
def project(tuned, tmp_path):
    return tuned.copy(tmp_path / "project")


def outputs(project: Project, system):
    return pq.read_table(project.run / "outputs" / f"{system}.parquet").to_pylist()


def test_two_decodings_share_one_training_which_sees_only_training_clips(tuned):
    (trained,) = tuned.folder.glob("data/cache/TrainAdapter/[!.]*")
    assert Card.read(trained).clip_ids == [f"clip{number}" for number in range(8)]
    assert pq.read_table(trained / "log.parquet")["epoch"][-1].as_py() == 3
    assert read_tensors(trained / ADAPTER)[0]["layers.0.projection"].any()
    scores = json.loads((tuned.run / "scores.json").read_text())
    assert "ted" in scores["vlm_tuned"]
    assert len(outputs(tuned, "vlm_tuned")) == 3
    assert len({(row["clip_id"], row["caption"]) for row in outputs(tuned, "plain")}) == 3
    assert "vlm_tuned" in (tuned.run / "report.html").read_text()


def test_a_model_folder_captions_a_video_and_can_be_shown(tuned, capsys):
    folder = tuned.run / "models" / "plain"
    assert Captioner.load(folder).caption(tuned.video(10)).endswith(".")
    like = ["A dog runs.", "An old man sits on a bench."]
    assert len(Captioner.load(tuned.run).caption(tuned.video(10), like)) == 2
    assert tuned.syncap("show", folder) == 0
    assert "clips seen" in capsys.readouterr().out


def test_a_resumed_training_equals_an_unbroken_one(project, monkeypatch):
    unbroken = read_tensors(project.run / "models" / "plain" / ADAPTER)[0]
    project.syncap("redo", "TrainAdapter", "--yes")
    calls, real = [], train.loss

    def failing_once(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise SyncapError("Stopped.")
        return real(*arguments)

    monkeypatch.setattr(train, "loss", failing_once)
    monkeypatch.setattr(Checkpoint, "due", lambda _: True)
    with pytest.raises(AssertionError):
        project.build("TrainAdapter")
    project.build("TrainAdapter")
    folder = project.run / "models" / "plain"
    assert len(calls) == pq.read_table(folder / "log.parquet")["step"][-1].as_py() + 1
    torch.testing.assert_close(read_tensors(folder / ADAPTER)[0], unbroken, rtol=0, atol=0)


def test_clips_that_an_adapter_saw_are_left_out_by_name_or_by_content(project):
    shutil.copytree(project.run / "models" / "plain", project.folder / "kept")
    shutil.copy(project.video(1), project.folder / "videos" / "renamed.mp4")
    shutil.copy(project.video(9), project.video(2))
    rows = [f"{clip},a cat jumps {clip},test" for clip in ("clip2", "renamed", "clip10", "clip11")]
    (project.folder / "captions.csv").write_text("\n".join(["video,caption,split", *rows]))
    project.edit("vlm_tuned, plain", "kept")
    project.edit("[system.scvc]", "[system.kept]\nmodel = kept\n[system.scvc]")
    project.edit("[vlm]\nmodel = base", "")
    project.build()
    assert {row["clip_id"] for row in outputs(project, "kept")} == {"clip10", "clip11"}
    assert "seen:2" in json.loads((project.run / "scores" / "kept.json").read_text())["signature"]


def test_image_tokens_of_the_test_clips_are_made_apart(tuned):
    sizes = set()
    for path in tuned.folder.glob("data/cache/ExtractImageTokens/*/image_tokens.h5"):
        with h5py.File(path) as file:
            sizes |= {len(file)} if all(key.startswith("clip") for key in file) else set()
    assert sizes == {10, 3}


def test_a_run_follows_its_base_model_to_another_folder(project):
    (project.folder / "base").rename(project.folder / "moved")
    project.edit("model = base\n", "model = moved\n")
    project.edit("beam = 2", "beam = 1")
    assert "TrainAdapter" not in project.build()
    assert outputs(project, "plain")


def test_a_damaged_adapter_is_named(project):
    path = project.run / "models" / "plain" / ADAPTER
    path.write_bytes(path.read_bytes()[:-100] + b"\1" * 100)
    with pytest.raises(SyncapError, match=f"{ADAPTER} is damaged"):
        Captioner.load(path.parent)


def test_another_base_model_is_refused_before_any_work(project):
    project.edit("vlm_tuned, plain", "vlm")
    with pytest.raises(SystemExit, match="is not the adapter's base model"):
        project.build()


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["cut", "zeroed"])
def test_a_damaged_base_model_gives_one_sentence(project, capsys, file, damage):
    path = project.folder / "base" / file
    content = path.read_bytes()
    path.write_bytes(content[:-100] + (bytes(100) if damage == "zeroed" else b""))
    arguments = "--model", project.run / "models" / "plain", "--base-model", "base"
    assert project.syncap("caption", project.video(0), *arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{file} is damaged" in line
