"""Rendering one clip: a photograph that moves over a texture. All come with scikit-image."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import av
import cv2
import numpy as np

from syncap.errors import SyncapError

WIDTH, HEIGHT, RATE, FRAMES = 256, 192, 12, 24
_DISC = 120

SUBJECTS = {
    "cat": ("chelsea.png", 95, 0, 300),
    "cup": ("coffee.png", 80, 0, 400),
    "woman": ("astronaut.png", 70, 0, 310),
    "rocket": ("rocket.jpg", 170, 115, 305),
    "motorcycle": ("motorcycle_left.png", 70, -55, 640),
}
"""Each subject's photograph, and the left, top and side of the square that shows it."""

BACKGROUNDS = {
    "wall": ("brick.png", (1.45, 0.85, 0.7)),
    "grass": ("grass.png", (0.55, 1.15, 0.45)),
    "gravel": ("gravel.png", (1.05, 1.05, 1.1)),
}
"""Each background's grey photograph, and its tint."""

MOTIONS = {"rise": (0, -2, 0), "fall": (0, 2, 0), "slide": (2.5, 0, 0), "spin": (0, 0, 3)}
"""Pixels across, pixels down and degrees, a frame. A slide or a spin goes either way."""


@dataclass(frozen=True)
class Scene:
    """Scenes that differ only in `motion` have the same middle frame."""

    subject: str
    motion: str
    background: str
    seed: int = 0
    """Chooses the part of the background, and the subject's place, size and tilt."""


def render_clip(scene: Scene, path: Path) -> None:
    """Write `scene` as H.264, with the same bytes each time."""
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", RATE, {"crf": "20", "preset": "superfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        codec.thread_count = 1  # Threads would change the bytes.
        for image in scene_frames(scene):
            planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())


def scene_frames(scene: Scene) -> Iterator[np.ndarray]:
    """RGB frames, each (HEIGHT, WIDTH, 3) uint8."""
    chance = random.Random(scene.seed)
    texture = _texture(scene.background)
    top, left = chance.randrange(len(texture) - HEIGHT), chance.randrange(len(texture) - WIDTH)
    background = texture[top : top + HEIGHT, left : left + WIDTH]
    middle = np.add((WIDTH / 2, HEIGHT / 2, 0), [chance.uniform(-n, n) for n in (20, 16, 15)])
    scale, way = chance.uniform(0.9, 1.05), chance.choice([-1, 1])
    step = np.array(MOTIONS[scene.motion]) * (way, 1, way)
    photograph, opacity = _disc(scene.subject)
    centre = (_DISC - 1) / 2
    for index in range(FRAMES):
        x, y, angle = middle + (index - FRAMES // 2) * step
        pose = cv2.getRotationMatrix2D((centre, centre), angle, scale)
        pose[:, 2] += (x - centre, y - centre)
        front = cv2.warpAffine(photograph, pose, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
        weight = cv2.warpAffine(opacity, pose, (WIDTH, HEIGHT))
        yield cv2.blendLinear(front, background, weight, 1 - weight)


@cache
def _disc(subject: str) -> tuple[np.ndarray, np.ndarray]:
    """The subject, (side, side, 3), and a round mask with a soft edge, (side, side)."""
    name, left, top, side = SUBJECTS[subject]
    padded = np.pad(_photograph(name), ((side, side), (0, 0), (0, 0)), mode="reflect")
    square = padded[side + top : 2 * side + top, left : left + side]
    offsets = np.arange(_DISC, dtype=np.float32) - (_DISC - 1) / 2
    opacity = np.clip((_DISC / 2 - np.hypot(offsets, offsets[:, None])) / 3, 0, 1)
    return cv2.resize(square, (_DISC, _DISC), interpolation=cv2.INTER_AREA), opacity


@cache
def _texture(background: str) -> np.ndarray:
    name, tint = BACKGROUNDS[background]
    return np.clip(_photograph(name) * tint, 0, 255).astype(np.uint8)


def _photograph(name: str) -> np.ndarray:
    """Read from the installed wheel itself: `skimage.data` would download what it lacks."""
    path = Path(str(distribution("scikit-image").locate_file(f"skimage/data/{name}")))
    if not path.is_file():
        raise SyncapError(f"The demo needs {path}. Install scikit-image 0.24 to 0.26 with pip.")
    return cv2.cvtColor(
        cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB
    )
