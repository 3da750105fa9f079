import random
from collections import Counter

import av
import numpy as np

from syncap.demo import sentences
from syncap.demo.render import demo_scenes, render_demo
from syncap.demo.scenes import BACKGROUNDS, FRAMES, MOTIONS, SUBJECTS, Scene, scene_frames
from syncap.syntax.tokens import tokenize
from tests.corpora.factories import read, texts


def test_rendering_twice_gives_the_same_bytes(tmp_path):
    for name in "ab":
        render_demo(tmp_path / name, clips=5)
    first, second = (
        [file.read_bytes() for file in sorted((tmp_path / name).rglob("*.*"))] for name in "ab"
    )
    assert len(first) == 7
    assert first == second


def test_the_demo_is_ingested_whole_and_its_captions_are_true(tmp_path):
    render_demo(tmp_path, clips=10)
    corpus = read(tmp_path, videos=tmp_path / "videos", exemplars=(tmp_path / "exemplars.txt",))
    assert not corpus.rejects
    assert corpus.totals == {"train": 7, "val": 1, "test": 2}
    for clip_id, (_, scene) in demo_scenes(10).items():
        for text in texts(corpus.captions)[clip_id]:
            assert set(tokenize(text)) & {*SUBJECTS, *BACKGROUNDS} == {
                scene.subject,
                scene.background,
            }
            assert scene.motion[:3] in text
    with av.open(tmp_path / "videos/clip000.mp4") as container:
        assert len(list(container.decode(video=0))) == FRAMES >= 3 * 6


def test_the_test_clips_hold_each_subject_with_each_motion():
    tests = [scene for split, scene in demo_scenes().values() if split == "test"]
    pairs = Counter((scene.subject, scene.motion) for scene in tests)
    assert len(tests) == len(pairs) == len(SUBJECTS) * len(MOTIONS)


def test_exemplars_speak_of_other_things():
    words = set(tokenize(" ".join(sentences.exemplars(300, random.Random(0)))))
    assert not words & {*SUBJECTS, *BACKGROUNDS}
    assert not any(word.startswith(motion[:3]) for word in words for motion in MOTIONS)


def test_scenes_that_differ_only_in_motion_share_their_middle_frame():
    clips = [np.stack(list(scene_frames(Scene("cat", motion, "grass", 3)))) for motion in MOTIONS]
    assert len({clip[FRAMES // 2].tobytes() for clip in clips}) == 1
    assert len({clip[0].tobytes() for clip in clips}) == len(MOTIONS)
