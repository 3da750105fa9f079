from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from syncap.models.interface import PAD, UNKNOWN
from syncap.storage.tables import read_table
from syncap.training.sentences import SentenceSet
from syncap.training.settings import Needs
from syncap.words.vocabulary import Vocabulary
from tests.training.factories import THINGS, Toy

EVERYTHING = Needs(spelling=True, tags=True, syntax=True, replacement=0.7)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="module")
def vocabulary(toy):
    return Vocabulary.load(toy.vocabulary)


def texts(ids, symbols):
    return [[symbols[item] for item in row if item != PAD] for row in ids.tolist()]


def spelt(sentences, vocabulary):
    types = list(map("".join, texts(sentences.spelling.characters, vocabulary.characters)))
    rows = zip(sentences.spelling.types.tolist(), sentences.lengths.tolist(), strict=True)
    return [[types[place] for place in row[:length]] for row, length in rows]


def test_the_vocabulary_holds_training_words_only(vocabulary):
    pooled = set(vocabulary.pos_words["word"].to_pylist())
    assert all(word in vocabulary.words and word in pooled for word in THINGS["train"])
    assert not any(word in vocabulary.words or word in pooled for word in THINGS["val"])
    assert "cat" in vocabulary.of_captions().words
    assert "city" not in vocabulary.of_captions().words


def test_a_batch_holds_its_rows_and_nothing_is_replaced_outside_training(toy, vocabulary):
    table, rows = read_table(toy.captions), np.array([4, 0, 4, 2])
    batch = SentenceSet(table, vocabulary, EVERYTHING).take(rows, "cpu")
    wanted = table.take(rows).to_pydict()
    assert texts(batch.words, vocabulary.words) == spelt(batch, vocabulary) == wanted["tokens"]
    assert texts(batch.tags, vocabulary.tags) == wanted["pos"]
    assert texts(batch.syntax, vocabulary.syntax) == wanted["syntax_tokens"]


def test_words_are_replaced_one_by_one_from_their_tags_pools(toy, vocabulary):
    table, pools = read_table(toy.captions), vocabulary.pools()
    sentences = SentenceSet(table, vocabulary, EVERYTHING)
    batch = sentences.take(np.zeros(4000, int), "cpu", np.random.default_rng(0))
    assert texts(batch.words, vocabulary.words) == [["a", "cat", "runs"]] * 4000
    seen = spelt(batch, vocabulary)
    nouns = Counter(row[1] for row in seen)
    assert nouns.keys() == pools["NN"].keys()
    assert nouns["cat"] / 4000 == pytest.approx(0.3 + 0.7 / len(nouns), abs=0.03)
    kept = np.array([[row[0] == "a", row[1] == "cat"] for row in seen])
    assert abs(np.corrcoef(kept.T)[0, 1]) < 0.06


def test_an_unseen_word_keeps_its_spelling_and_a_very_long_one_its_ends(vocabulary):
    table = pa.table({"tokens": [["dancing", "a" * 5000 + "ing"]]})
    batch = SentenceSet(table, vocabulary, Needs(spelling=True)).take(np.array([0]), "cpu")
    assert batch.words.tolist() == [[UNKNOWN, UNKNOWN]]
    assert spelt(batch, vocabulary) == [["dancing", "a" * 21 + "ing"]]
