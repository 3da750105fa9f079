import pytest
import zss
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from syncap.metrics.ted import tree_distances

labels = st.sampled_from(["S", "SBAR", "NP", "VP", "NNS"])
trees = st.recursive(
    st.tuples(labels, st.just([])),
    lambda children: st.tuples(labels, st.lists(children, min_size=1, max_size=3)),
    max_leaves=9,
)


def brackets(tree):
    label, children = tree
    return f"({label} {' '.join(map(brackets, children)) or 'S'})"


def zss_forest(tree, strict):
    label, children = tree
    below = [node for child in children for node in zss_forest(child, strict)]
    return [zss.Node(label, below)] if strict or label != "S" else below


@given(st.lists(st.tuples(trees, trees), min_size=1, max_size=3), st.booleans())
def test_distances_equal_those_of_zss(pairs, strict):
    pairs = [[("ROOT", [tree]) for tree in pair] for pair in pairs]
    expected = [
        zss.simple_distance(
            *(zss_forest(tree, strict)[0] for tree in pair), label_dist=lambda a, b: int(a != b)
        )
        for pair in pairs
    ]
    sides = [[brackets(pair[side]) for pair in pairs] for side in (0, 1)]
    assert tree_distances(*sides, strict).tolist() == expected


@pytest.mark.parametrize(
    ("other", "ted", "strict"),
    [
        ("(S (NP (DT x) (NN y)) (VP (VBZ z)))", 0, 0),
        ("(S (NP (DT w) (JJ w) (NN w)) (VP (VBZ w)))", 1, 1),
        ("(S (NP (DT w) (NNS w)) (VP (VBP w)))", 2, 2),
        ("(NP (DT w) (NN w)) (VP (VBZ w))", 0, 1),
        ("(NP (NP (DT w) (NN w)) (VP (VBG w)))", 2, 2),
        ("(S (NP (DT w) (NN w)) (VP (VBZ w) (S (VP (TO w) (VP (VB w))))))", 4, 5),
        ("", 5, 6),
    ],
)
def test_known_distances(other, ted, strict):
    pair = ["(ROOT (S (NP (DT a) (NN man)) (VP (VBZ runs))))"], [f"(ROOT {other})"]
    assert tree_distances(*pair).tolist() == [ted]
    assert tree_distances(*pair, strict=True).tolist() == [strict]


@pytest.mark.parametrize("broken", ["(ROOT (NN a)", "(ROOT (NN a)))))))))", ")("])
def test_unmatched_brackets_are_refused(broken):
    with pytest.raises(SyncapError, match="brackets"):
        tree_distances(["(ROOT)"], [broken])


def test_no_pairs_give_no_distances():
    assert len(tree_distances([], [])) == 0
