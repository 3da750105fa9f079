import json
import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from syncap.syntax import train
from syncap.syntax.card import GRAMMAR, MOST_WORDS, WEIGHTS
from syncap.syntax.compact import load_compact
from syncap.syntax.parsers import load_parser
from syncap.training_loop import Checkpoint
from tests.syntax.factories import WORDS, toy_training, write_encoder

sentences = st.lists(st.sampled_from(WORDS) | st.text(min_size=1, max_size=9), max_size=12)


def test_the_toy_grammar_is_learnt(toy_syntax):
    (scores,) = json.loads((toy_syntax.models / "quality.json").read_text())["treebanks"]
    assert scores["test"]["f1"] > 95
    (tree,) = load_parser(toy_syntax).parse([["a", "cat", "sees", "a", "dog"]])
    assert str(tree) == "(ROOT (S (NP (DT a) (NN cat)) (VP (VBZ sees) (NP (DT a) (NN dog)))))"


@given(batch=st.lists(sentences, max_size=6))
def test_a_tree_holds_its_words_whatever_else_is_in_the_batch(toy_syntax, batch):
    parser = load_parser(toy_syntax)
    trees = parser.parse(batch)
    assert [tree.words() for tree in trees] == batch
    assert trees == [parser.parse([words])[0] for words in batch]


def test_the_longest_sentence_is_parsed_and_a_longer_one_refused(toy_syntax):
    parser, words = load_parser(toy_syntax), ["a-b-c-d-e"] * MOST_WORDS
    assert parser.parse([words])[0].words() == words
    with pytest.raises(SyncapError, match="128 words"):
        parser.parse([[*words, "a"]])


def test_the_compiled_graph_scores_like_the_network(toy_syntax):
    folders = toy_syntax.folder(), toy_syntax.encoder_part().fetch()
    pieces = np.random.default_rng(0).integers(len(WORDS), size=(2, 40))
    fences = np.stack([np.r_[1:38, 39], np.r_[1, 3:40]])
    parsers = load_compact(toy_syntax), train.load_eager(*folders)
    fast, plain = (parser.score(pieces, fences) for parser in parsers)
    for found, expected in zip(fast, plain, strict=True):
        assert np.abs(found - expected).mean() < 0.03 * expected.std()


def test_a_resumed_training_equals_an_unbroken_one(tmp_path, monkeypatch):
    settings = toy_training(tmp_path, epochs=2)

    def run(name):
        (out := tmp_path / name).mkdir(exist_ok=True)
        train.train_parser(settings, device="cpu", work=out / "work", out=out)
        return (out / WEIGHTS).read_bytes()

    def save_then_die(self, position, save=Checkpoint.save):
        if position["step"] == 15:
            save(self, position)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "due", lambda self: True)
        patch.setattr(Checkpoint, "save", save_then_die)
        run("broken")
    assert run("broken") == run("whole")


def test_identity_follows_the_weights_and_not_their_place(toy_syntax, tmp_path):
    copy = replace(toy_syntax, models=shutil.copytree(toy_syntax.models, tmp_path / "copy"))
    assert copy.identity() == toy_syntax.identity()
    (copy.models / WEIGHTS).write_bytes(b"other")
    assert copy.identity() != toy_syntax.identity()
    with pytest.raises(SyncapError, match="damaged"):
        load_parser(copy)


def test_a_parser_without_its_grammar_is_the_one_of_the_first_release(toy_syntax, tmp_path):
    copy = replace(toy_syntax, models=shutil.copytree(toy_syntax.models, tmp_path / "copy"))
    (copy.models / GRAMMAR).unlink()
    assert copy.identity() == replace(toy_syntax, grammar=False).identity() != toy_syntax.identity()
    assert not load_compact(copy).grammar.rules.any()


@pytest.mark.parametrize("text", ["", "[1]", '{"NP DT": 1}', '{"NP DT NN": "many"}'])
def test_a_damaged_grammar_is_named(toy_syntax, tmp_path, text):
    copy = replace(toy_syntax, models=shutil.copytree(toy_syntax.models, tmp_path / "copy"))
    (copy.models / GRAMMAR).write_text(text)
    with pytest.raises(SyncapError, match=r"grammar\.json is damaged"):
        load_compact(copy)


def test_another_encoder_is_refused(toy_syntax, tmp_path):
    with pytest.raises(SyncapError, match="not the encoder"):
        load_parser(replace(toy_syntax, encoder=write_encoder(tmp_path / "other", width=16)))


def test_each_treebank_needs_its_repeats(tmp_path):
    settings = replace(toy_training(tmp_path), repeats=(2, 1))
    with pytest.raises(SyncapError, match="repeats"):
        train.train_parser(settings, device="cpu", work=tmp_path, out=tmp_path)


def test_repeats_lengthen_a_pass(tmp_path):
    toy = toy_training(tmp_path, epochs=1)

    def steps(repeats):
        settings = replace(toy, repeats=repeats)
        with mock.patch.object(train.Loop, "run", autospec=True) as run:
            train.train_parser(settings, device="cpu", work=tmp_path, out=tmp_path)
        return run.call_args.args[0].steps

    assert steps((3,)) == pytest.approx(3 * steps(()), rel=0.15)
