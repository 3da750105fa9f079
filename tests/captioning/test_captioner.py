import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from syncap import Captioner
from syncap.captioning.forms import BANK, exemplar_texts
from syncap.captioning.spec import ModelSpec
from syncap.cli import main
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.storage.features import FeatureWriter
from syncap.syntax import parsers
from syncap.syntax.trees import read_tree
from syncap.systems.registry import SYSTEMS, restore, system_class
from syncap.video.clip import Clip
from syncap.video.frames import frame_extractor
from syncap.video.settings import FrameSettings
from tests.training.factories import ANIMALS, EXAMPLE, FORMS, THINGS, Toy, animal, mean_pool
from tests.video.factories import tiny_timm_model, write_video

NOUNS = [*ANIMALS, *(thing for things in THINGS.values() for thing in things)]
TREES = {tuple(t.words()): t for t in (read_tree(f.format(n)) for f in FORMS for n in NOUNS)}
SMALL = {"width": 24, "max_words": 8}


def parse(sentences):
    """The toy corpus's own trees, and a flat one for any other sentence."""
    flat = [f"(ROOT (NP {' '.join(f'(NN {word})' for word in words)}))" for words in sentences]
    return [TREES.get(tuple(s)) or read_tree(f) for s, f in zip(sentences, flat, strict=True)]


def pictures(name):
    colour = 255 * np.eye(3, dtype=np.uint8)[ANIMALS.index(name)]
    return [np.tile(colour, (32, 32, 1))] * 10


def small(name):
    known = system_class(name).__dataclass_fields__
    return restore(name, {key: value for key, value in SMALL.items() if key in known})


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """The toy corpus, with features from real files: each animal is a colour."""
    toy = Toy(tmp_path_factory.mktemp("toy"))
    toy.frames = FrameSettings(tiny_timm_model(toy.root / "timm"), count=2)
    toy.videos = {a: write_video(toy.root / "videos" / f"{a}.mp4", pictures(a)) for a in ANIMALS}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsers, "load_parser", lambda *_: SimpleNamespace(parse=parse))
        clips = [Clip(name, path) for name, path in toy.videos.items()]
        found = {clip.key: arrays for clip, arrays in frame_extractor(toy.frames, "cpu")(clips)}
        with FeatureWriter(toy.streams["frames"]) as writer:
            for clip in toy.clips:
                writer.add(clip, *found[animal(clip)]["frames"])
        yield toy


@pytest.fixture(scope="module")
def plain(toy):
    return toy.model(mean_pool(), toy.root / "plain", toy.frames, epochs=12)


@pytest.fixture(scope="module")
def scvc(toy):
    return toy.model(small("scvc"), toy.root / "scvc", toy.frames, epochs=1)


@pytest.mark.parametrize("name", [n for n in SYSTEMS if set(small(n).reads()) <= {"frames"}])
def test_a_copied_model_gives_the_pipelines_captions(toy, tmp_path, name):
    model = toy.model(system := small(name), tmp_path / "run", toy.frames)
    rows = [row for row in toy.outputs(model, system, tmp_path) if row["clip_id"] == "test-1"]
    copy = shutil.copytree(model, tmp_path / "copy")
    shutil.rmtree(tmp_path / "run")
    captioner, video = Captioner.load(copy, "cpu"), toy.videos[animal("test-1")]
    typed = [f" {row['exemplar'].title()}!" for row in rows]
    assert captioner.caption(video, like=typed) == [row["caption"] for row in rows]
    assert captioner.caption(str(video), like=typed[0]) == rows[0]["caption"]
    assert len(captioner.caption(video, like=["Zoë's naïve quokka 🙂", "so very long " * 20])) == 2


def test_a_time_range_is_captioned_alone(plain, tmp_path):
    video = write_video(tmp_path / "both.mp4", pictures("cat") + pictures("dog"))
    captioner = Captioner.load(plain, "cpu", code=EXAMPLE)
    assert "cat" in captioner.caption(video, end=0.9)
    assert "dog" in captioner.caption(video, start="0:01.1")
    with pytest.raises(SyncapError, match="no time range"):
        captioner.caption(video, start=2, end=1)


def test_a_folder_is_refused_as_one_video(toy, plain, monkeypatch):
    captioner = Captioner.load(plain, "cpu", code=EXAMPLE)
    monkeypatch.setenv("HOME", str(toy.root))
    with pytest.raises(SyncapError, match="caption_all"):
        captioner.caption("~/videos")


def test_no_exemplar_means_a_typical_caption_and_a_wordless_one_is_refused(toy, scvc):
    captioner, video = Captioner.load(scvc, "cpu"), toy.videos["cat"]
    assert captioner.default_exemplar == "the small cat is running away"
    assert captioner.caption(video) == captioner.caption(video, captioner.default_exemplar)
    assert captioner.caption(video, like=[]) == []
    for like in ("?!", "word " * 1000):
        with pytest.raises(SyncapError, match="1 to 100 words"):
            captioner.caption(video, like)


def test_imported_features_need_their_recipe_named(toy, tmp_path):
    model = toy.model(mean_pool(), tmp_path, frames=None, epochs=1)
    unnamed, video = Captioner.load(model, "cpu", code=EXAMPLE), toy.videos["cat"]
    with pytest.raises(SyncapError, match=r"imported features.*--frames-model"):
        unnamed.caption(video)
    named = Captioner.load(model, "cpu", code=EXAMPLE, frames=toy.frames.model)
    assert unnamed.caption(named.features(video)) == named.caption(video) != ""


def test_frames_and_features_are_captioned_as_their_file_is(toy, plain):
    captioner, video = Captioner.load(plain, "cpu", code=EXAMPLE), toy.videos["dog"]
    features = captioner.features(video)["frames"]
    images = [Image.fromarray(frame) for frame in pictures("dog")]
    padded = np.pad(features, ((0, 7), (0, 0)))
    given = [video, np.stack(pictures("dog")), images, features, {"frames": padded}]
    rows = list(captioner.rows(given))
    assert [row.video for row in rows] == [str(video), 1, 2, 3, 4]
    assert {row.caption for row in rows} == {captioner.caption(images)}
    assert "dog" in rows[0].caption
    with pytest.raises(SyncapError, match="have no times"):
        captioner.caption(images, start=1)


def test_bad_frames_or_features_cost_that_input_alone(plain):
    captioner, frames = Captioner.load(plain, "cpu", code=EXAMPLE), pictures("cat")
    faults = {
        "must be RGB": np.zeros((2, 8, 8, 3)),
        "of one size": [frames[0], frames[0][:8]],
        "no frames": [],
        "(2, 96), not (2, 5)": np.ones((2, 5)),
        "NaN": np.full((2, 96), np.nan),
        "frames is not given": {"motion": np.ones((2, 96))},
        "not a path": None,
    }
    *bad, good = captioner.caption_all([*faults.values(), frames])
    assert all(fault in result.error for fault, result in zip(faults, bad, strict=True))
    assert "cat" in good.captions[0]


def test_a_row_comes_before_later_inputs_are_asked_for(plain):
    inputs = iter([np.ones((2, 96))] * 100)
    assert next(Captioner.load(plain, "cpu", code=EXAMPLE).rows(inputs)).caption
    assert len(list(inputs)) == 99


def test_n_adds_forms_from_the_bank_to_the_users_own(toy, scvc, plain):
    captioner, video = Captioner.load(scvc, "cpu"), toy.videos["cat"]
    rows = list(captioner.rows(video, "A dog.", n=3))
    assert [row.exemplar for row in rows] == ["A dog.", *BANK[:2]]
    assert captioner.caption(video, n=2) == [row.caption for row in rows[1:]]
    for n in (0, len(BANK) + 1):
        with pytest.raises(SyncapError, match=f"ask for 1 to {len(BANK)}"):
            captioner.caption(video, n=n)
    with pytest.raises(SyncapError, match="only one caption"):
        Captioner.load(plain, "cpu", code=EXAMPLE).caption(video, n=2)


def test_only_an_exemplar_that_is_not_english_is_named(scvc, monkeypatch):
    monkeypatch.setattr(log, "warning", lambda _, text: named.append(text))
    named, foreign = [], ["Un homme joue de la guitare.", "一个男人在弹吉他"]
    exemplar_texts(ModelSpec.of(scvc), [*BANK, *foreign], None)
    assert named == foreign


def test_one_bad_video_costs_that_video_alone(toy, scvc, tmp_path, capsys):
    folder = shutil.copytree(toy.root / "videos", tmp_path / "videos")
    (folder / "broken.mp4").write_bytes(b"no video")
    options = ["--model", str(scvc), "--like", "A dog.", "--like", "View of a city", "--json"]
    assert main(["caption", str(folder), str(tmp_path / "absent.mp4"), *options]) == 1
    printed = capsys.readouterr()
    rows = list(map(json.loads, printed.out.splitlines()))
    assert [row["exemplar"] for row in rows] == ["A dog.", "View of a city"] * 3
    assert "broken.mp4" in printed.err
    assert "absent.mp4" in printed.err


@pytest.mark.parametrize(
    "name", ["weights.safetensors", "vectors.safetensors", "vocabulary.json", "training.json"]
)
@pytest.mark.parametrize("damage", ["zeroed", "emptied", "deleted"])
def test_a_damaged_file_of_a_model_folder_is_named(scvc, tmp_path, name, damage):
    file = shutil.copytree(scvc, tmp_path / "model") / name
    whole = file.read_bytes()
    file.unlink()
    if damage != "deleted":
        file.write_bytes(whole[:-40] + bytes(40) if damage == "zeroed" else b"{}")
    with pytest.raises(SyncapError, match=f"{name}.*Copy it again"):
        Captioner.load(file.parent)


def test_a_model_folder_without_digests_opens(toy, scvc, tmp_path):
    file = shutil.copytree(scvc, tmp_path / "model") / "model.json"
    content = json.loads(file.read_bytes())
    del content["digests"]
    file.write_text(json.dumps(content))
    video = toy.videos[ANIMALS[0]]
    assert Captioner.load(file.parent).caption(video) == Captioner.load(scvc).caption(video)
