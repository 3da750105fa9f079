import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import timm
import torch
from PIL import Image
from skimage import data

from syncap import runtime
from syncap.cli import main
from syncap.errors import SyncapError
from syncap.storage.features import FeatureFile
from syncap.video import int8
from syncap.video.backbone import Backbone
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.frames import FrameExtractor
from syncap.video.int8 import cosines
from syncap.video.settings import FrameSettings
from tests.video.factories import tiny_timm_model, write_video
from tests.video.test_reader import every_frame


@pytest.fixture(scope="module", autouse=True)
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "derived_folder", lambda: folder)
        yield folder


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return FrameSettings(model=tiny_timm_model(tmp_path_factory.mktemp("model")), count=4)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, photograph = tmp_path_factory.mktemp("videos"), data.coffee()[::4, ::4]
    pans = {
        f"pan{count}": [photograph[:96, shift : shift + 128].copy() for shift in range(count)]
        for count in (16, 3, 7)
    }
    return [Clip(key, write_video(folder / f"{key}.mp4", pan)) for key, pan in pans.items()]


def extract(settings, clips):
    return {clip.key: row["frames"] for clip, row in FrameExtractor(settings, "cpu")(clips)}


@pytest.mark.parametrize("shape", [(240, 320), (401, 150), (20, 33)])
@pytest.mark.parametrize("mode", ["center", "squash"])
def test_crops_equal_timms_evaluation_transform(shape, mode):
    image = data.coffee()[: shape[0], : shape[1]]
    transform = timm.data.create_transform(
        (3, 99, 99), crop_pct=0.8975, crop_mode=mode, interpolation="bicubic", normalize=False
    )
    expected = transform(Image.fromarray(image)).permute(1, 2, 0).numpy()
    crop = CentreCrops(1, 99, 99, 0.8975, "bicubic", mode == "squash").shrink(image)
    assert np.abs(crop.astype(int) - expected).max() <= 2


def test_features_equal_eager_timms_on_the_middle_frames(settings, clips):
    model = timm.create_model(f"local-dir:{settings.model}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    frames = every_frame(clips[0].path)[2::4]
    expected = model(torch.stack([transform(Image.fromarray(frame)) for frame in frames]))
    features, length = extract(settings, clips[:1])["pan16"]
    assert (length, features.dtype) == (4, np.float32)
    np.testing.assert_allclose(features, expected.detach(), rtol=1e-2, atol=1e-3)


def test_a_short_clip_is_padded_with_zeros(settings, clips):
    features, length = extract(settings, clips)["pan3"]
    assert length == 3
    assert features.any(axis=1).tolist() == [True, True, True, False]


@pytest.mark.parametrize("precision", ["exact", "int8"])
def test_a_clips_features_ignore_its_neighbours_and_the_threads(
    settings, clips, precision, monkeypatch
):
    settings = replace(settings, precision=precision)
    together = extract(settings, clips)["pan7"][0]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert np.array_equal(extract(settings, clips[2:])["pan7"][0], together)


def test_int8_is_near_exact_and_is_made_the_same_each_time(settings, clips, compiled):
    exact, rounded = (
        extract(replace(settings, precision=precision), clips[:1])["pan16"][0]
        for precision in ("exact", "int8")
    )
    assert not np.array_equal(exact, rounded)
    assert cosines(exact, rounded).min() > 0.995
    for file in compiled.glob("*.int8.onnx"):
        file.unlink()
    again = extract(replace(settings, precision="int8"), clips[:1])["pan16"][0]
    assert np.array_equal(again, rounded)


def test_a_model_that_int8_would_ruin_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "_LEAST_COSINE", 1.1)
    with pytest.raises(SyncapError, match="to exact"):
        FrameExtractor(FrameSettings(tiny_timm_model(tmp_path, seed=1), precision="int8"), "cpu")


def test_new_weights_in_the_same_folder_are_compiled_anew(tmp_path, clips):
    first, second = (
        extract(FrameSettings(tiny_timm_model(tmp_path, seed)), clips[:1])["pan16"][0]
        for seed in (0, 1)
    )
    assert not np.allclose(first, second)


def test_the_torch_path_agrees_with_the_cpu_runtime(settings):
    crops = np.random.default_rng(0).integers(0, 256, (5, 32, 32, 3), np.uint8)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    eager = runtime.TorchNetwork(Backbone(Path(settings.model)), device, batch_size=3)
    compiled = FrameExtractor(settings, "cpu").network
    np.testing.assert_allclose(eager(crops), compiled(crops), rtol=1e-4, atol=1e-5)


def test_a_compiled_network_starts_without_torch(settings, compiled):
    FrameExtractor(settings, "cpu")
    script = f"""
import pathlib, sys
from syncap import runtime
from syncap.video.frames import FrameSettings, frame_extractor
runtime.derived_folder = lambda: pathlib.Path({str(compiled)!r})
frame_extractor({settings!r}, "cpu")
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_folder_that_holds_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(SyncapError, match=r"\[frames\] model"):
        FrameExtractor(FrameSettings(str(tmp_path)), "cpu")


def features_command(settings, *arguments):
    return main(["features", *map(str, arguments), "--model", settings.model, "--device", "cpu"])


def test_the_command_keys_by_relative_path_and_names_its_losses(settings, clips, tmp_path, capsys):
    folder, out = tmp_path / "videos", tmp_path / "out.h5"
    write_video(folder / "day 1" / "take.2.mp4")
    (folder / "empty.mp4").touch()
    assert features_command(settings, folder, clips[0].path, "-o", out, "--frames", 4) == 0
    assert "Left out empty: unreadable video" in capsys.readouterr().err
    assert FeatureFile(out).keys() == ["day 1/take.2", "pan16"]
    with h5py.File(out, locking=False) as file:
        assert np.array_equal(file["pan16"], extract(settings, clips[:1])["pan16"][0])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.mp4", "a.avi"], "share the key 'a'"),
        (["a.mp4", "a/b.mp4"], "share the key 'a'"),
        (["notes.txt"], "no videos"),
        (["a.mp4"], "No video could be read"),
    ],
)
def test_the_command_fails_without_writing(settings, tmp_path, capsys, names, message):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert features_command(settings, tmp_path, "-o", tmp_path / "out.h5") == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out.h5").exists()


def test_real_features_match_the_ready_made_ones(real_data):
    folder = real_data / "msrvtt-900"
    clip = Clip("video7369", folder / "videos" / "video7369.mp4")  # It is anamorphic.
    expected, _ = FeatureFile(folder / "features-irv2-8.h5").read(clip.key)
    features, _ = extract(FrameSettings(count=8, square_pixels=False), [clip])[clip.key]
    assert cosines(features, expected.astype(np.float32)).min() > 0.9999
