"""The synthetic dataset that runs when no other is configured."""

import csv
import random
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from syncap.demo import sentences
from syncap.demo.scenes import BACKGROUNDS, MOTIONS, SUBJECTS, Scene, render_clip
from syncap.progress import progress

CAPTIONS_PER_CLIP = 8
EXEMPLARS = 400


def render_demo(out: Path, clips: int = 100) -> None:
    """Write `videos/`, `captions.csv` and `exemplars.txt`: 70% train, 10% val and 20% test."""
    (out / "videos").mkdir(parents=True, exist_ok=True)
    chance = random.Random(0)
    rows = [("video", "split", "caption")]
    for name, (split, scene) in progress(demo_scenes(clips).items(), "Rendering", "clips"):
        render_clip(scene, out / "videos" / f"{name}.mp4")
        texts = sentences.captions(scene, CAPTIONS_PER_CLIP, chance)
        rows += [(f"{name}.mp4", split, text) for text in texts]
    with (out / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    lines = sentences.exemplars(EXEMPLARS, random.Random(0))
    (out / "exemplars.txt").write_bytes("".join(f"{line}\n" for line in lines).encode())


def demo_scenes(clips: int = 100) -> dict[str, tuple[str, Scene]]:
    """Each clip id's split and what it shows: the truth that captions can be checked against."""
    test, val = max(1, clips // 5), max(1, clips // 10)
    splits = ["train"] * (clips - test - val) + ["val"] * val + ["test"] * test
    scenes = islice(_scenes(random.Random(0)), len(splits))
    return {f"clip{index:03}": pair for index, pair in enumerate(zip(splits, scenes, strict=True))}


def _scenes(chance: random.Random) -> Iterator[Scene]:
    """5 subjects, 4 motions and 3 backgrounds in step: any 60 in a row hold every combination."""
    for index in count():
        subject, motion, background = (
            list(choices)[index % len(choices)] for choices in (SUBJECTS, MOTIONS, BACKGROUNDS)
        )
        yield Scene(subject, motion, background, chance.getrandbits(32))
