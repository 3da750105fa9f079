import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from syncap.errors import SyncapError
from syncap.models.tsn import Normalisation, two_streams
from syncap.motion.settings import FlowSettings, MotionSettings
from syncap.motion.snippets import SnippetFolder
from syncap.motion.train import best_spatial_share, read_labels, scored, train_motion
from syncap.motion.tsn import Tsn, extract_motion
from syncap.storage.features import FeatureFile
from syncap.storage.tables import write_table
from syncap.storage.tensors import write_tensors
from syncap.training_loop import Checkpoint
from tests.motion.factories import moving_frames, snippets_of, write_flow
from tests.video.factories import tiny_timm_model

MOVES = {"move left": (-2, 0), "move right": (2, 0), "rise": (0, -2), "fall": (0, 2)}
SPLITS = ["train"] * 4 + ["val"] + ["test"] * 3


def write_motions(path, rows):
    names = ("clip_id", "split", "label", "weight")
    write_table(pa.Table.from_pylist([dict(zip(names, r, strict=True)) for r in rows]), path)
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Clips that differ only in how a square moves."""
    folder, rows, clips = tmp_path_factory.mktemp("motion"), [], {}
    flow = FlowSettings(segments=2, snippets=1, size=64, stored_size=32)
    for seed, split in enumerate(SPLITS):
        for label, move in MOVES.items():
            frames = moving_frames(8, move=move, size=(85, 64), seed=2 * seed)
            clips[f"{label}{seed}"] = snippets_of(frames, flow)
            rows.append((f"{label}{seed}", split, label, 1.0))
    write_flow(folder / "flow", clips)
    write_motions(folder / "motions.parquet", rows)
    tiny_timm_model(folder / "model")
    return folder


def train(data, out, motions=None, **changes):
    settings = MotionSettings(str(data / "model"), 32, 2, 4, learning_rate=2e-3, dropout=0.1)
    motions = motions or data / "motions.parquet"
    train_motion(motions, data / "flow", replace(settings, **changes), "cpu", out / "work", out)
    return json.loads((out / "quality.json").read_text())


@pytest.fixture(scope="module")
def trained(data):
    return train(data, data / "trained", epochs=20)


def test_flow_names_the_motion_where_a_single_frame_cannot(trained):
    accuracy = {name: scores["accuracy"] for name, scores in trained["test"].items()}
    assert accuracy["temporal"] >= 0.9 and accuracy["consensus"] >= 0.9
    assert accuracy["spatial"] <= 0.5 and accuracy["commonest"] == 0.25


def test_each_network_is_kept_at_its_best_validation_loss(trained):
    for name in ("spatial", "temporal"):
        least = min(epoch["val"][name]["loss"] for epoch in trained["epochs"])
        assert trained["val"][name]["loss"] == pytest.approx(least)


def test_one_clip_predicts_what_the_stage_extracts(data, trained, tmp_path):
    extract_motion(data / "trained/tsn", data / "flow", "cpu", tmp_path)
    arrays = SnippetFolder(data / "flow")["rise7"].arrays
    predicted = Tsn.load(data / "trained/tsn", "cpu").predict(arrays)
    assert predicted["motion"][0].shape == (2, 2 * 96)
    for stream, (array, length) in predicted.items():
        stored, stored_length = FeatureFile(tmp_path / f"{stream}.h5").read("rise7")
        np.testing.assert_allclose(array, stored, atol=1e-4, rtol=1e-4)
        assert length == stored_length
    classes = FeatureFile(tmp_path / "actions.h5").stamp["classes"]
    assert classes[predicted["actions"][0].argmax()] == "rise"


@pytest.mark.parametrize("last_step", [4, 6])
def test_a_resumed_run_equals_an_unbroken_one(data, tmp_path, monkeypatch, last_step):
    expected, save = train(data, tmp_path / "whole"), Checkpoint.save

    def save_then_die(self, position):
        if position["step"] == last_step:
            save(self, position)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "due", lambda self: True)
        patch.setattr(Checkpoint, "save", save_then_die)
        train(data, tmp_path / "broken")
    assert train(data, tmp_path / "broken") == expected
    whole, broken = (tmp_path / run / "tsn/weights.safetensors" for run in ("whole", "broken"))
    assert whole.read_bytes() == broken.read_bytes()


def test_without_validation_clips_the_last_epoch_is_kept(data, tmp_path):
    rows = [("rise0", "train", "rise", 1.0), ("no flow", "val", "rise", 1.0)]
    quality = train(data, tmp_path, write_motions(tmp_path / "motions.parquet", rows))
    assert quality["chosen_epochs"] == {"spatial": 2, "temporal": 2}
    assert quality["spatial_share"] == 0.4


def test_a_diverged_training_names_its_rate(data, tmp_path):
    with pytest.raises(SyncapError, match=r"diverged.*\[motion\] learning_rate"):
        train(data, tmp_path, learning_rate=1.0)


def test_captions_without_verbs_are_refused(data, tmp_path):
    with pytest.raises(SyncapError, match="nothing to learn"):
        train(data, tmp_path, write_motions(tmp_path / "m.parquet", [("rise7", "test", "x", 1.0)]))


def test_another_kind_of_model_is_refused_by_its_setting(data, tmp_path):
    model = tiny_timm_model(tmp_path / "model")
    (tmp_path / "model/config.json").write_text('{"model_type": "resnet"}')
    with pytest.raises(SyncapError, match=r"\[motion\] model"):
        train(data, tmp_path, model=model)


def test_labels_are_soft_and_classes_come_from_training(tmp_path):
    rows = [("a", "train", "run", 0.75), ("a", "train", "turn left", 0.25)]
    rows += [("b", "train", "run", 1.0), ("c", "val", "run", 0.5), ("c", "val", "fly", 0.5)]
    labels = read_labels(write_motions(tmp_path / "motions.parquet", rows), "abc")
    assert labels.classes == ["run", "turn left"]
    assert labels.splits["val"]["c"].tolist() == [1, 0]
    assert labels.is_sided("a") and not labels.is_sided("b")
    scores = scored(torch.tensor([[0.0, 1.0]]), labels.splits["train"]["a"][None])
    assert (scores["accuracy"], scores["mentioned"]) == (0, 1)


def test_the_flow_network_starts_from_the_mean_kernel_and_freezes_later_norms():
    spatial, temporal = two_streams("test_resnet", Normalisation(), 10, 2, 0).values()
    weights = spatial.backbone.state_dict()
    temporal.start_from(weights, torch.tensor([0.5, 0.5]))
    kernels = next(temporal.parameters())
    assert all(torch.equal(k, next(iter(weights.values())).mean(1)) for k in kernels.unbind(1))
    norms = [m for m in temporal.train().modules() if isinstance(m, torch.nn.BatchNorm2d)]
    assert [n.training or n.weight.requires_grad for n in norms] == [True] + [False] * len(
        norms[1:]
    )


def test_rgb_is_normalised_as_the_pretrained_model_asks(data, tmp_path):
    model = tiny_timm_model(tmp_path / "model", mean=(0.2, 0.4, 0.6), std=(1.0, 1.0, 0.2))
    train(data, tmp_path, model=model, epochs=1)
    spatial = Tsn.load(tmp_path / "tsn", "cpu").networks["spatial"]
    assert [*spatial.mean, *spatial.std] == pytest.approx([51, 102, 153, 255, 255, 51])


def test_a_model_of_format_1_has_imagenets_normalisation_and_the_papers_shares(tmp_path):
    weights = two_streams("test_resnet", Normalisation(), 10, 2, 0).state_dict()
    facts = {"architecture": "test_resnet", "crop": 32, "classes": ["a", "b"]}
    write_tensors(weights, tmp_path / "weights.safetensors", **facts)
    tsn = Tsn.load(tmp_path, "cpu")
    spatial = tsn.networks["spatial"]
    assert tsn.spatial_share == 0.4
    assert torch.equal(spatial.mean, 255 * torch.tensor([0.485, 0.456, 0.406]))
    assert torch.equal(spatial.std, 255 * torch.tensor([0.229, 0.224, 0.225]))


def test_a_network_that_knows_nothing_gets_no_share_of_the_consensus():
    right, constant = torch.eye(3), torch.zeros(3, 3)
    assert best_spatial_share({"spatial": right, "temporal": constant}, right) == 1
    assert best_spatial_share({"spatial": constant, "temporal": right}, right) == 0
    assert best_spatial_share({"spatial": constant, "temporal": constant}, right) == 0.4


def test_the_stored_consensus_is_no_worse_than_either_network(data, trained):
    losses = {name: scores["loss"] for name, scores in trained["val"].items()}
    assert losses["consensus"] <= min(losses["spatial"], losses["temporal"])
    assert Tsn.load(data / "trained/tsn", "cpu").spatial_share == trained["spatial_share"] < 0.4
