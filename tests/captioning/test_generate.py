import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.captioning import generate
from syncap.captioning.folder import describe, find_model, package
from syncap.errors import SyncapError
from syncap.models.interface import END
from syncap.storage.features import FeatureFile, FeatureWriter
from syncap.streams.recipe import Recipe
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.trees import Exemplar
from syncap.systems.exemplar_only import ExemplarOnly
from syncap.systems.gfn import Gfn
from syncap.systems.interface import BaseSystem
from syncap.training.data import ClipFeatures
from syncap.training.model import Model
from tests.training.factories import EXAMPLE, Toy, mean_pool


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


@given(st.lists(st.text(max_size=3), min_size=2, unique=True))
def test_no_clip_keeps_its_own_video_in_the_control(clips):
    stand_in = generate.derangement(clips)
    assert sorted(stand_in.values()) == sorted(clips)
    assert all(stand_in[clip] != clip for clip in clips)
    assert stand_in == generate.derangement(clips[::-1])


def test_exemplar_only_repeats_each_draw(toy, tmp_path):
    rows = toy.outputs(toy.model(ExemplarOnly(), tmp_path), None, tmp_path)
    assert len(rows) == 18
    assert all(row["caption"] == row["shuffled"] == row["exemplar"] for row in rows)


def test_generation_resumes_from_its_finished_chunks(toy, tmp_path, monkeypatch):
    model = toy.model(system := mean_pool(), tmp_path, epochs=6)
    whole = toy.outputs(model, system, tmp_path / "whole")
    caption_of = {row["clip_id"]: row["caption"] for row in whole}
    stand_in = generate.derangement(list(caption_of))
    assert all(row["shuffled"] == caption_of[stand_in[row["clip_id"]]] for row in whole)

    write, calls = Model.write, []

    def breaking(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return write(*arguments)

    monkeypatch.setattr(BaseSystem, "captions_a_save", 2)
    monkeypatch.setattr(Model, "write", breaking)
    with pytest.raises(KeyboardInterrupt):
        toy.outputs(model, system, tmp_path / "broken")
    assert toy.outputs(model, system, tmp_path / "broken") == whole
    assert len(calls) == 4


def test_clips_without_features_are_left_out_and_other_widths_are_refused(toy, tmp_path):
    model = toy.model(system := mean_pool(), tmp_path, epochs=1)
    features, _ = FeatureFile(toy.streams["frames"]).read("test-1")
    for width in (6, 5):
        with FeatureWriter(tmp_path / f"{width}.h5") as writer:
            writer.add("test-1", features[:, :width])
    toy.streams = {"frames": tmp_path / "6.h5"}
    assert {row["clip_id"] for row in toy.outputs(model, system, tmp_path / "a")} == {"test-1"}
    toy.streams = {"frames": tmp_path / "5.h5"}
    with pytest.raises(SyncapError, match="width 6, and these have 5"):
        toy.outputs(model, system, tmp_path / "b")


def test_a_long_exemplar_lifts_max_words_for_its_own_caption_alone(toy):
    system = Gfn(width=8, max_words=2)
    features = ClipFeatures(toy.streams, system.reads())
    model = Model.build(toy.vocabulary, system, SyntaxSettings(), "cpu", features.shapes)
    model.network.output[1].bias.data[END] = -99
    exemplars = [Exemplar(["cat"] * length, ["NN"] * length) for length in (9, 1, 4, 1)]
    written = model.write(features.__getitem__, ["test-0"] * 4, exemplars)
    assert list(map(len, written)) == [9, 2, 4, 2]


def test_learnt_files_travel_whatever_their_names(tmp_path):
    trained, out = tmp_path / "trained", tmp_path / "model"
    (trained / "learnt").mkdir(parents=True)
    out.mkdir()
    for name in ("learnt/model.json", "learnt/parser", ".manifest.json"):
        (trained / name).write_text("{}")
    package(trained, "toy", mean_pool(), Recipe(None, None, None, SyntaxSettings()), {}, out)
    assert {path.name for path in out.iterdir()} == {"learnt", "model.json"}
    assert {path.name for path in (out / "learnt").iterdir()} == {"model.json", "parser"}


def test_stanzas_models_are_sought_where_the_configuration_named_them(tmp_path):
    recipe = Recipe(None, None, None, SyntaxSettings("stanza", models=Path("data/stanza")))
    package(None, "toy", ExemplarOnly(), recipe, {}, tmp_path)
    assert describe(tmp_path).recipe == recipe


@pytest.mark.parametrize("synthetic", [True, False])
def test_only_the_demos_model_comes_with_a_warning(tmp_path, monkeypatch, synthetic):
    monkeypatch.setattr("syncap.progress.log.warning", lambda *words: said.append(words))
    said, recipe = [], Recipe(None, None, None, SyntaxSettings())
    package(None, "toy", ExemplarOnly(), recipe, {}, tmp_path, synthetic)
    assert find_model(tmp_path) == tmp_path
    assert ("rendered clips" in str(said)) == synthetic


def edited(model, **changes):
    file = model / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return model


def test_a_model_folder_never_runs_the_code_that_it_names(toy, tmp_path):
    (file := tmp_path / "theirs.py").write_text("raise RuntimeError('this ran')")
    model = edited(toy.model(ExemplarOnly(), tmp_path), base=f"{file}:Theirs")
    with pytest.raises(SyncapError, match="--code"):
        describe(model).system()
    assert type(describe(model).system(EXAMPLE)).__name__ == "MeanPool"


def test_a_later_format_is_refused(toy, tmp_path):
    with pytest.raises(SyncapError, match="Upgrade"):
        describe(edited(toy.model(ExemplarOnly(), tmp_path), syncap={"format": 99}))


def test_a_run_folder_gives_its_best_system_for_exemplars(toy, tmp_path):
    (models := tmp_path / "run" / "models").mkdir(parents=True)
    for name in ["exemplar_only", "seq2seq", "gfn", "scvc", "scvc_guided"]:
        facts = {"trained": name != "exemplar_only", "imitates": name != "seq2seq"}
        model = edited(toy.model(ExemplarOnly(), tmp_path / name), name=name, base=name, **facts)
        (models / name).symlink_to(model)
        assert find_model(models.parent) == models / name
