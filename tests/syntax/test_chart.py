import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.syntax.card import Card
from syncap.syntax.chart import TAG_WEIGHT, best_trees
from syncap.syntax.grammar import EDGE, Grammar, count_rules
from syncap.syntax.parsers import load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.tokens import tokenize
from syncap.syntax.trees import ROOT, Tree, read_trees

CARD = Card("", "", 1, ["IN", "NN"], ["", "NP", "NP PP"])
LABELS = ["IN", "NN", "NP", "PP", ROOT, EDGE]


def forests(tags, odds, start, end):
    """Each way to cover a span with no phrase over all of it, and its score by the network."""
    if end - start == 1:
        for tag, logit in zip(CARD.tags, tags[start], strict=True):
            yield (Tree(tag, (), "a"),), TAG_WEIGHT * logit
    for cut in range(start + 1, end):
        heads = [*phrases(tags, odds, start, cut)]
        heads += forests(tags, odds, start, cut) if cut == start + 1 else ()
        tails = [*phrases(tags, odds, cut, end), *forests(tags, odds, cut, end)]
        yield from ((a + b, x + y) for (a, x), (b, y) in product(heads, tails))


def phrases(tags, odds, start, end):
    for children, score in forests(tags, odds, start, end):
        yield (inner := Tree("NP", children),), score + odds[start, end - 1, 1]
        yield (Tree("PP", (inner,)),), score + odds[start, end - 1, 2]


@pytest.mark.parametrize("seed", range(8))
def test_the_chart_finds_the_best_of_all_trees(seed):
    rng, length = np.random.default_rng(seed), min(seed + 1, 3)
    rules = [" ".join(rule) for rule in product(LABELS, repeat=3) if rng.random() < 0.8]
    grammar = Grammar.of(CARD, {rule: int(rng.integers(1, 99)) for rule in rules if seed != 7})
    tags, odds = rng.normal(size=(length, 2)), rng.normal(size=(length, length, 3)) * [0, 1, 1]
    scores = {}
    for children, score in phrases(tags, odds, 0, length):
        tree = Tree(ROOT, children)
        scores[tree] = score + sum(
            count * grammar.rules[*map(LABELS.index, rule.split())]
            for rule, count in count_rules([tree]).items()
        )
    spans = odds[np.triu_indices(length)]
    found = best_trees([["a"] * length], tags[None], spans[None], grammar)
    assert found == [max(scores, key=scores.get)]


@given(st.integers(1, 30), st.sampled_from([0, 1, 50]))
def test_any_scores_give_a_tree_of_the_words_and_padding_is_not_read(length, spread):
    rng, words = np.random.default_rng(length), [str(n) for n in range(length)]
    tags, odds = (spread * rng.normal(size=shape) for shape in [(31, 2), (31, 31, 3)])
    alone, padded = (
        best_trees([words], tags[None, :n], odds[np.triu_indices(n)][None], Grammar.of(CARD, {}))
        for n in (length, 31)
    )
    assert alone == padded
    assert alone[0].words() == words


def test_a_phrase_whose_end_is_in_doubt_is_still_built():
    card = Card("", "", 1, ["IN", "NN"], ["", "NP", "PP"])
    treebank = read_trees("(ROOT (NP (NN a) (PP (IN b) (NN c) (NN d))))")
    odds = np.tile([0.0, -20, -20], (4, 4, 1))
    odds[0, 3, 1], odds[1, 2, 2], odds[1, 3, 2] = 5, -1, -1
    logits = 9 * np.eye(2)[None, [1, 0, 1, 1]], odds[np.triu_indices(4)][None]
    with_rules, without = (
        str(*best_trees([["x", "on", "a", "b"]], *logits, Grammar.of(card, counts)))
        for counts in (count_rules(treebank), {})
    )
    assert with_rules == "(ROOT (NP (NN x) (PP (IN on) (NN a) (NN b))))"
    assert without == "(ROOT (NP (NN x) (IN on) (NN a) (NN b)))"


def test_real_exemplars_get_phrases_that_the_treebanks_have(real_data):
    settings = SyntaxSettings()
    known = json.loads(settings.grammar_file().read_bytes()).keys()
    lines = (real_data / "exemplars.txt").read_text().splitlines()[::100]
    used = [count_rules([tree]) for tree in load_parser(settings).parse([*map(tokenize, lines)])]
    bare = tuple(f"{parent} IN " for parent in ("NP", "VP", "S"))
    odd = [rules for rules in used if any(r not in known or r.startswith(bare) for r in rules)]
    assert len(odd) < len(used) / 100
