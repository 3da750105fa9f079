"""Templates, and the sentences that an adapter learns from."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.syntax.tokens import tokenize
from syncap.syntax.trees import Tree, read_tree
from syncap.vlm.descriptions import plain_statement
from syncap.vlm.examples import PACK_TOKENS, Example, Style, one_pass, read_examples
from syncap.vlm.templates import SYMBOLS, template

LEAVES = st.builds(Tree, st.sampled_from(["DT", "NN", "JJ", "VBZ", "HYPH"]), word=st.just("x"))
TREES = st.recursive(
    LEAVES,
    lambda below: st.builds(
        Tree,
        st.sampled_from(["NP", "VP", "NML"]),
        st.lists(below, min_size=1, max_size=4).map(tuple),
    ),
).map(lambda tree: Tree("ROOT", (tree,)))


@given(TREES, st.booleans())
def test_a_template_has_a_row_for_each_word_and_nothing_of_its_spelling(tree, loose):
    symbols = template(tree, loose)
    assert len(symbols) == len(tree.words())
    assert 0 <= symbols.min() <= symbols.max() < SYMBOLS
    assert np.array_equal(symbols, template(read_tree(str(tree).replace(" x)", " y)")), loose))


def test_a_loose_template_leaves_number_and_tense_open():
    two = read_tree("(ROOT (S (NP (CD two) (JJ old) (NNS men)) (VP (VBD walked))))")
    one = read_tree("(ROOT (S (NP (DT a) (NN police) (NN car)) (VP (VBZ stops))))")
    assert np.array_equal(template(two, loose=True), template(one, loose=True))
    assert not np.array_equal(template(two), template(one))


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("A man cooks rice in a pan.", "A man cooks rice in a pan."),
        ("The video shows a man at a desk.", "A man at a desk."),
        ("A man holds a map, possibly of Spain.", "A man holds a map."),
        ("A man plays a video game.", "A man plays a video game."),
        ("A man stands in what is possibly a shop.", None),
        ("A man appears to be talking.", None),
        ("Cooking.", None),
        (".", None),
    ],
)
def test_a_description_loses_its_preamble_and_its_guesses(written, kept):
    assert plain_statement(written) == kept


def test_sentences_get_a_capital_and_a_full_stop_and_unwritable_ones_are_left_out(tiny):
    texts = ["a man 's dog , running .", 'a sign says "stop"', "A dog runs. It stops.", "一只狗"]
    rows = [{"clip_id": "a", "text": t, "tokens": tokenize(t), "tree": "(ROOT)"} for t in texts]
    (example,) = read_examples(pa.Table.from_pylist(rows), Style.PEOPLE, tiny.prompt)
    assert tiny.prompt.decode(example.tokens) == "A man's dog, running."


@given(st.lists(st.tuples(st.sampled_from([None, *"abc"]), st.integers(1, 60)), max_size=40))
def test_a_pass_holds_each_sentence_once_in_packs_of_one_clip(drawn):
    examples = [
        Example(clip, Style.MODEL, [number] * size, "(ROOT (NN x))")
        for number, (clip, size) in enumerate([("a", 5), *drawn])
    ]
    packs = [pack for step in one_pass(examples, 0.5, np.random.default_rng(0)) for pack in step]
    held = Counter(one.example.tokens[0] for pack in packs for one in pack)
    assert held == Counter(range(len(examples)))
    for pack in packs:
        assert len({one.example.clip for one in pack}) == 1
        assert sum(len(one.example.tokens) for one in pack) <= PACK_TOKENS
