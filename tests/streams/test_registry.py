import json
import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from syncap.captioning.extraction import Streams
from syncap.captioning.spec import ModelSpec
from syncap.errors import SyncapError
from syncap.objects.settings import ObjectSettings
from syncap.setting import setting
from syncap.storage.rejects import Reject
from syncap.streams.extractor import VideoExtractor
from syncap.streams.recipe import Recipe
from syncap.streams.registry import EXTRACTORS, extractors_for
from syncap.syntax.settings import SyntaxSettings
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.decoding import decode_clips
from syncap.video.settings import FrameSettings
from tests.video.factories import write_video


@dataclass(frozen=True)
class ColourSettings:
    frames: int = setting(2, "Frames a clip.")

    def parts(self):
        return ()


def load_colours(settings, device):
    def extract(clips):
        sampler = CentreCrops(settings.frames, 8, 8, 1.0, "bicubic", squash=True)
        for clip, frames in decode_clips(clips, sampler):
            lost = isinstance(frames, Reject)
            yield clip, frames if lost else {"colours": (frames.mean((1, 2)), len(frames))}

    return extract


COLOURS = VideoExtractor(("colours",), ColourSettings, load_colours, lambda s: f"rgbx{s.frames}")


def test_a_new_extractor_is_one_file_and_one_line(tmp_path, monkeypatch):
    saved = json.dumps(Recipe.of({"colours": ColourSettings(3)}, SyntaxSettings()).values())
    with pytest.raises(SyncapError, match="needs the extractor 'colours'"):
        Recipe.from_values(json.loads(saved), "model.json")

    monkeypatch.setitem(EXTRACTORS, "colours", COLOURS)
    recipe = Recipe.from_values(json.loads(saved), "model.json")
    video = write_video(tmp_path / "red.mp4", [np.tile(np.uint8([255, 0, 0]), (32, 32, 1))] * 5)
    spec = ModelSpec(SimpleNamespace(reads=lambda: ("colours",)), tmp_path, recipe)
    (streams,) = Streams(spec, "cpu").of_clips([Clip("red", video)])
    np.testing.assert_allclose(streams["colours"][0], [[255, 0, 0]] * 3, atol=8)


def test_a_streams_needs_follow_from_the_registry():
    assert list(extractors_for(["triples"])) == ["flow", "motion", "objects", "roles"]
    assert list(extractors_for(["image_tokens", "regions"])) == ["objects", "vlm"]
    with pytest.raises(SyncapError, match=r"no stream 'frame'.*frames"):
        extractors_for(["frame"])


def test_the_registry_imports_no_torch():
    code = "import sys, syncap.streams.recipe; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_older_model_folder_keeps_the_features_that_it_was_trained_on():
    older = Recipe.from_values({"syntax": {}, "frames": {"count": 8}, "objects": {}}, "model.json")
    assert (older.frames.square_pixels, older.objects.mask_padding) == (False, False)
    assert (older.syntax.weights, older.syntax.grammar) == ("first", False)
    newer = Recipe(FrameSettings(), objects=ObjectSettings())
    assert Recipe.from_values(newer.values(), "model.json") == newer
