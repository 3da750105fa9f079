"""The shipped adapter on the real base model, from a video file to its captions."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from syncap import Captioner
from syncap.errors import SyncapError
from syncap.syntax.tokens import tokenize
from syncap.vlm.card import SHIPPED, Card
from tests.video.factories import write_video

PHOTOGRAPHS = {"cat": data.chelsea, "cup": data.coffee}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    for name, photograph in PHOTOGRAPHS.items():
        frames = [np.ascontiguousarray(photograph()[:300, step : step + 440]) for step in range(4)]
        write_video(folder / f"{name}.mp4", frames, size=(440, 300))
    return folder


def test_the_command_needs_no_model_and_gives_a_plain_caption(clips):
    command = [Path(sys.executable).with_name("syncap"), "caption", "cat.mp4"]
    caption = subprocess.check_output(command, cwd=clips, text=True).strip()
    assert "cat" in tokenize(caption)
    assert caption[0].isupper() and caption.endswith(".")


def test_captions_take_the_exemplars_form_and_none_of_its_things(clips):
    like = ["There is a dog on the grass.", "A small boat with red sails."]
    there, fragment = Captioner.load().caption(clips / "cup.mp4", like)
    assert there.startswith("There")
    assert "is" not in tokenize(fragment)
    for caption in there, fragment:
        assert {"cup", "coffee", "espresso"} & {*tokenize(caption)}
        assert not {"dog", "grass", "boat", "sails"} & {*tokenize(caption)}


def test_a_form_weight_out_of_range_is_refused():
    with pytest.raises(SyncapError, match="form_weight"):
        Captioner.load(form_weight=-1)


def test_the_adapter_is_small_and_its_card_lists_what_it_saw():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 16e6
    card = Card.read(SHIPPED)
    assert len(card.clip_ids) == len(card.footage) == 700
    assert card.revision
