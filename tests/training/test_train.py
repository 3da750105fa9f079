import gc
import json
import math
from dataclasses import dataclass

import h5py
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from syncap import training_loop
from syncap.errors import SyncapError
from syncap.storage.tables import read_table
from syncap.storage.tensors import read_tensors
from syncap.systems.seq2seq import Seq2Seq
from syncap.training.data import Batches
from syncap.training.validation import Validation, imitation_score
from syncap.words.vocabulary import Vocabulary
from tests.training.factories import Toy, animal, mean_pool


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))


def log_of(folder):
    return read_table(folder / "log.parquet").to_pylist()


def same_weights(first, second):
    one, other = (read_tensors(folder / "weights.safetensors")[0] for folder in (first, second))
    return all(torch.equal(one[name], other[name]) for name in one)


def scripted(monkeypatch, scores):
    scores = iter(scores)
    row = {"samples": [{"caption": ""}]}
    monkeypatch.setattr(Validation, "__call__", lambda _: row | {"score": next(scores)})


def test_the_example_system_learns_to_name_the_animal(toy, tmp_path):
    system = mean_pool()
    rows = toy.outputs(toy.model(system, tmp_path, epochs=10), system, tmp_path)
    assert len(rows) == 18
    assert all(animal(row["clip_id"]) in row["caption"] for row in rows)


@pytest.mark.parametrize("seconds", [0, 60])
def test_a_run_broken_again_and_again_equals_an_unbroken_one(toy, tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(training_loop, "LOG_STEPS", 3)
    system = Seq2Seq(width=8, max_words=8)
    settings = {"epochs": 2, "self_critical_epochs": 2, "checkpoint_seconds": seconds}
    whole = toy.train(system, tmp_path / "whole", **settings)

    take, calls = Batches.take, []

    def breaking(*arguments, **keywords):
        calls.append(None)
        if len(calls) in (3, 10, 19, 27):
            raise KeyboardInterrupt
        return take(*arguments, **keywords)

    monkeypatch.setattr(Batches, "take", breaking)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            toy.train(system, tmp_path / "broken", **settings)
    resumed = toy.train(system, tmp_path / "broken", **settings)
    assert log_of(resumed) == log_of(whole)
    assert same_weights(resumed, whole)
    assert {row["phase"] for row in log_of(whole)} == {"likelihood", "self_critical"}
    events = EventAccumulator(str(tmp_path / "whole/work/tensorboard/self_critical")).Reload()
    rows = [row for row in log_of(whole) if row["phase"] == "self_critical"]
    for name in ("loss", "cider", "reward"):
        logged = {row["step"]: row[name] for row in rows if row[name] is not None}
        assert {one.step: one.value for one in events.Scalars(name)} == pytest.approx(logged)


def test_a_finished_training_holds_no_file_open(tmp_path):
    toy = Toy(tmp_path)
    gc.disable()
    try:
        toy.train(mean_pool(), tmp_path, epochs=1)
        with h5py.File(toy.streams["frames"], "r+") as file:
            assert len(file) == len(toy.clips)
    finally:
        gc.enable()


def test_it_stops_early_and_keeps_the_best_epoch(toy, tmp_path, monkeypatch):
    scripted(monkeypatch, [1, 3, 2, 2, 1, 3])
    long = toy.train(mean_pool(), tmp_path / "long", epochs=9, patience=2, schedule="constant")
    short = toy.train(mean_pool(), tmp_path / "short", epochs=2, schedule="constant")
    assert [row["best"] for row in log_of(long)] == [False, True, False, False]
    assert same_weights(long, short)


def test_empty_captions_stop_training_and_the_best_is_kept(toy, tmp_path, monkeypatch):
    scripted(monkeypatch, [None, 1, None])
    facts = json.loads((toy.train(mean_pool(), tmp_path, epochs=9) / "training.json").read_text())
    assert "empty" in facts["stopped"]
    assert facts["best"]["epoch"] == 2


@dataclass(frozen=True)
class Exploding(Seq2Seq):
    after = 0

    def build(self, sizes, vocabulary, learnt):
        network = super().build(sizes, vocabulary, learnt)
        losses = network.losses
        network.losses = lambda batch, epoch: {
            "words": sum(losses(batch, epoch).values()) * (math.nan if epoch >= self.after else 1)
        }
        return network


@pytest.mark.parametrize("after", [0, 1.5])
def test_nan_fails_training_with_its_cause(toy, tmp_path, monkeypatch, after):
    monkeypatch.setattr(Exploding, "after", after)
    with pytest.raises(SyncapError, match=r"diverged: loss_words became NaN.*learning_rate"):
        toy.train(Exploding(width=8), tmp_path)
    assert not [*tmp_path.glob("trained-*/weights.*")]


@pytest.mark.parametrize("rate", [3, 100])
def test_a_loss_that_explodes_fails_training_each_time(toy, tmp_path, rate):
    for _ in range(2):
        with pytest.raises(SyncapError, match=r"diverged: its loss rose from.*learning_rate"):
            toy.train(Seq2Seq(width=32), tmp_path, learning_rate=rate, checkpoint_seconds=0)


def test_self_critical_epochs_raise_the_reward(toy, tmp_path):
    settings = {"self_critical_epochs": 8, "self_critical_rate": 0.02, "self_critical_anchor": 0}
    rows = log_of(toy.train(mean_pool(), tmp_path, epochs=2, batch_size=30, patience=0, **settings))
    rewards = [row["reward"] for row in rows if row["phase"] == "self_critical"]
    assert sum(rewards[-3:]) > 1.2 * sum(rewards[:3])


def test_fine_tuning_starts_from_the_model_and_keeps_its_vocabulary(toy, tmp_path):
    first = toy.train(mean_pool(), tmp_path / "first")
    (tmp_path / "other").mkdir()
    other = Toy(tmp_path / "other")
    other.vocabulary = tmp_path / "never read"
    tuned = other.train(mean_pool(), tmp_path / "tuned", first, epochs=1, learning_rate=0)
    assert same_weights(first, tuned)
    assert Vocabulary.load(tuned).words.items == Vocabulary.load(first).words.items
    with pytest.raises(SyncapError, match="don't fit"):
        other.train(mean_pool(width=9), tmp_path / "wider", first)


def test_neither_a_copier_nor_a_plain_captioner_wins_validation():
    def score(cos, ted):
        return imitation_score(cos, ted, exemplar_cos=0.64, exemplar_words=13)

    assert score(0.76, 5) > max(score(0.64, 0), score(0.69, 1), score(0.79, 15))
    assert score(0.6, 1) > score(0.6, 9)
