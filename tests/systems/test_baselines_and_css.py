import numpy as np
import pytest

from syncap.errors import SyncapError
from syncap.metrics.cider import Cider
from syncap.metrics.sentences import Sentences
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.trees import Exemplar
from syncap.systems.registry import restore
from syncap.systems.retrieval import Consensus
from syncap.systems.template import fill
from syncap.training.data import ClipFeatures
from syncap.training.model import Model
from tests.metrics.factories import cider_of
from tests.roles.factories import fit_crf
from tests.training.factories import Toy, animal


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    toy = Toy(tmp_path_factory.mktemp("toy"))
    toy.streams["triples"] = fit_crf(toy.root, toy.captions, toy.clips) / "triples.h5"
    toy.streams |= dict.fromkeys(("motion", "objects", "regions"), toy.streams["frames"])
    return toy


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("css", {}),
        ("css", {"constraints": "none"}),
        ("s2vt", {"streams": "frames, motion"}),
        ("gfn", {"streams": "frames, motion"}),
        ("template", {}),
        ("fusion", {"members": 2, "beam": 4}),
    ],
)
def test_each_system_names_the_animal_of_a_new_clip(toy, tmp_path, monkeypatch, name, changes):
    monkeypatch.setattr("syncap.training.validation.Validation._ted", lambda *_: 0.0)
    system = restore(name, {"width": 24, "dropout": 0, "max_words": 8, **changes})
    critical = int(name == "fusion")
    folder = toy.train(
        system, tmp_path, epochs=16, learning_rate=0.02, patience=0, self_critical_epochs=critical
    )
    model = Model.load(folder, system, SyntaxSettings(), "cpu")
    clips = [clip for clip, split in toy.clips.items() if split == "test"]
    exemplars = [Exemplar(["a", "moon", "runs"], ["DT", "NN", "VBZ"])] * len(clips)
    written = model.write(ClipFeatures(toy.streams, system.reads()).__getitem__, clips, exemplars)
    assert all(animal(clip) in words for clip, words in zip(clips, written, strict=True)), written


def test_the_template_uses_each_concept_once_and_keeps_what_it_cannot_replace():
    exemplar = Exemplar(
        ["a", "moon", "is", "lighting", "door", "gate"], ["DT", "NN", "VBZ", "VBG", "NN", "NN"]
    )
    bag = {"NN": ["cat", "dog"], "VBZ": ["runs"]}
    assert " ".join(fill(exemplar, bag)) == "a cat is lighting dog gate"


@pytest.mark.parametrize("name", ["seq2seq", "s2vt", "scvc", "fusion"])
def test_a_system_with_no_stream_is_refused(name):
    with pytest.raises(SyncapError, match=f"{name}: streams is empty"):
        restore(name, {"streams": ""})


def test_gfn_refuses_a_third_stream():
    with pytest.raises(SyncapError, match="one stream or two"):
        restore("gfn", {"streams": "frames, motion, regions"})


def test_consensus_is_the_weighted_mean_of_cider_against_each_clip():
    said = [["a cat runs", "the cat runs far away"], ["a dog runs"], ["a bird", "the bird sings"]]
    clips = [[text.split() for text in texts] for texts in said]
    candidates = [text.split() for text in ("a cat runs far", "the bird", "zebras graze")]
    weights, cider = np.array([0.9, -0.2, 0.3]), Cider(clips)
    each = np.stack([cider_of(cider, candidates, [clip] * 3) for clip in clips])
    found = Consensus(Sentences.grouped(clips)).scores(candidates, weights)
    np.testing.assert_allclose(found, weights @ each)
