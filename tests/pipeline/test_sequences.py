"""Random sequences of what users do. The networks are stood in for; the engine is the real one."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from syncap.storage.digests import digest
from syncap.storage.features import FeatureFile
from syncap.storage.tables import read_table
from syncap.tasks.extract import ImportFeatures
from syncap.tasks.parse import Parse
from syncap.tasks.train import BuildVocabulary, Train
from tests.pipeline.project import Project

CONFIG = """\
[dataset]
annotations = captions.csv
features = features
draws = 1
[run]
name = mine
systems = seq2seq
"""
SPLITS = ["train", "train", "val", "test"]
PLACES = ["runs/mine", "runs/mine/models/seq2seq", "cache/Train/mine", "cache/Train/*"]


def expected_weights(epochs, animal, value):
    return digest(epochs, f"a {animal} runs", float(value))


def train(task, out, work):
    """Weights that show which settings and inputs they came from."""
    caption = read_table(task.table("captions"))["text"][0].as_py()
    value = FeatureFile(task.given("frames", "frames.h5")).read("clip0")[0].max()
    (out / "weights.safetensors").write_text(digest(task.named.train.epochs, caption, float(value)))


def vocabulary(task, out, work):
    shutil.copy(task.table("captions"), out / "pos_words.parquet")


class User(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.project = Project(Path(tempfile.mkdtemp(dir=self.folder)))
        self.data = self.project.folder / "data"
        self.epochs, self.own, self.trained = 1, set(), set()
        (self.project.folder / "luigi.cfg").write_text(CONFIG)
        (self.project.folder / "features").mkdir()
        for number in range(len(SPLITS)):
            self.write_features(1, number)
        self.edit_captions("dog")

    def write_features(self, value, number=0):
        np.save(self.project.folder / f"features/clip{number}.npy", np.full((2, 4), value, "f"))
        self.value = value

    def syncap(self, *arguments):
        return self.project.syncap(*arguments, "--set", f"train.epochs={self.epochs}")

    @rule(epochs=st.integers(1, 2))
    def change_a_setting(self, epochs):
        self.epochs = epochs

    @rule(animal=st.sampled_from(["dog", "wolf"]))
    def edit_captions(self, animal):
        rows = [f"clip{n},a {animal} runs{' far' * n},{split}" for n, split in enumerate(SPLITS)]
        (self.project.folder / "captions.csv").write_text("\n".join(["video,caption,split", *rows]))
        self.animal = animal

    @rule(value=st.integers(1, 2))
    def replace_features(self, value):
        self.write_features(value)

    @rule(name=st.sampled_from(["mine", "mine", "other"]))
    def run(self, name):
        assert self.syncap("run", "Train", "--set", f"run.name={name}") == 0
        weights = (self.data / "runs" / name / "models/seq2seq/weights.safetensors").read_text()
        assert weights == expected_weights(self.epochs, self.animal, self.value)
        self.trained.add(weights)

    @rule()
    def start_and_stop(self):
        assert self.syncap("run", "Ingest") == 0

    @rule(back=st.booleans())
    def replace_features_during_their_stage(self, back):
        real, value = ImportFeatures.make, self.value

        def meanwhile(task, out, work):
            self.write_features(3 - value)
            real(task, out, work)
            if back:
                self.write_features(value)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ImportFeatures, "make", meanwhile)
            self.syncap("run", "ImportFeatures")
        self.write_features(value)
        self.run("mine")

    @rule(place=st.sampled_from(PLACES))
    def add_a_file(self, place):
        found = [path for path in self.data.glob(place) if not path.name.startswith(".")]
        folder = min(found, default=self.data / place.strip("*"))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "notes.txt").write_text("Mine.")
        self.own.add(folder / "notes.txt")

    @rule(stage=st.sampled_from(["Ingest", "ImportFeatures", "Train"]))
    def redo(self, stage):
        assert self.syncap("redo", stage, "--yes", "--shared") == 0

    @rule()
    def clean(self):
        assert self.syncap("clean", "--yes") == 0

    @rule()
    def delete_the_cache(self):
        shutil.rmtree(self.data / "cache", ignore_errors=True)
        self.own = {file for file in self.own if not file.is_relative_to(self.data / "cache")}

    @invariant()
    def nothing_is_lost(self):
        assert all(file.read_text() == "Mine." for file in self.own)
        assert self.trained <= {file.read_text() for file in self.data.glob("runs/**/weights.*")}


def test_no_file_or_model_is_lost_and_a_run_is_as_from_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(Parse, "parse", lambda task, table, *rest: shutil.copy(table, rest[-2]))
    monkeypatch.setattr(BuildVocabulary, "make", vocabulary)
    monkeypatch.setattr(Train, "make", train)
    monkeypatch.setattr(User, "folder", tmp_path, raising=False)
    quick = settings(max_examples=5, stateful_step_count=16, phases=[Phase.generate])
    run_state_machine_as_test(User, settings=quick)
