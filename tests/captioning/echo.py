"""A system with no network, whose captions show what it saw and how large its batch was."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from syncap.captioning.folder import package
from syncap.streams.recipe import Recipe
from syncap.streams.registry import EXTRACTORS
from syncap.syntax.settings import SyntaxSettings
from syncap.systems.interface import BaseSystem
from syncap.systems.registry import restore
from tests.streams.test_registry import COLOURS, ColourSettings
from tests.video.factories import write_video

_NAMES = ("red", "green", "blue")
_YUV = dict(zip(_NAMES, np.uint8([[81, 90, 240], [145, 54, 34], [41, 240, 110]]), strict=True))
CODE = f"{__file__}:Echo"
RED, GREEN, BLUE = (np.tile(colour, (32, 32, 1)) for colour in 255 * np.eye(3, dtype=np.uint8))


class Writer:
    default_exemplar = None

    def caption(self, read, clips, exemplars):
        seen = [_NAMES[np.argmax(read(clip)["colours"][0].sum(0))] for clip in clips]
        likes = [" ".join(exemplar.tokens) for exemplar in exemplars] or ["plain"] * len(clips)
        return [f"{one} {like} of {len(clips)}" for one, like in zip(seen, likes, strict=True)]


@dataclass(frozen=True)
class Echo(BaseSystem):
    trained = False
    needs_exemplar = False

    @property
    def imitates(self):
        return True

    def reads(self):
        return ("colours",)

    def load(self, folder, recipe, device):
        return Writer()


def write_uncompressed(path, *colours):
    """A frame of each colour, in a file whose size does not depend on what they show."""
    frames = b"".join(b"FRAME\n" + np.repeat(_YUV[name], 64 * 64).tobytes() for name in colours)
    Path(path).write_bytes(b"YUV4MPEG2 W64 H64 F3:1 C444\n" + frames)


def collection(tmp_path, monkeypatch):
    """Work beside `model`, a folder of nine `videos`, and `talk.mp4` with its three scenes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(EXTRACTORS, "colours", COLOURS)
    Path("model").mkdir()
    recipe = Recipe.of({"colours": ColourSettings()}, SyntaxSettings())
    package(None, "echo", restore(CODE, {}), recipe, {}, Path("model"))
    for number in range(9):
        write_video(tmp_path / "videos" / f"{number}.mp4", [(RED, GREEN, BLUE)[number % 3]] * 3)
    write_video(tmp_path / "talk.mp4", [RED] * 12 + [GREEN] * 20 + [BLUE] * 10)
