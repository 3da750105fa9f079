import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.roles.heads import read_triple
from syncap.syntax.trees import Tree, read_tree

MAN = "(NP (DT a) (NN man))"
PLAYING = "(VP (VBG playing) (NP (DT a) (NN guitar)))"
IS = "(VBZ is)"


@pytest.mark.parametrize(
    "tree",
    [
        f"(S {MAN} (VP (VBZ plays) (NP (JJ old) (NN rock) (NNS guitars))))",
        f"(S {MAN} (VP {IS} {PLAYING}))",
        f"(S {MAN} (VP (VBZ has) (VP (VBN been) {PLAYING})))",
        f"(S {MAN} (VP {IS} (VP (VBG trying) (S (VP (TO to) (VP (VB play) (NP (NN guitar))))))))",
        f"(NP {MAN} {PLAYING})",
        f"(NP {MAN} (PP (IN in) (NP (NP (NN red)) {PLAYING})))",
        f"(NP {MAN} (SBAR (WHNP (WP who)) (S (VP {IS} {PLAYING}))))",
        f"(S (NP (EX there)) (VP {IS} (NP {MAN} {PLAYING})))",
        f"(S (NP (EX there)) (VP {IS} {MAN} {PLAYING}))",
        f"(S (NP (DT a) (NN video)) (VP (VBZ shows) (S {MAN} {PLAYING})))",
        f"(NP (NP (DT a) (NN clip)) (PP (IN of) (NP {MAN} {PLAYING})))",
        f"(S (NP (NP (DT a) (NN group)) (PP (IN of) (NP (NNS men)))) (VP (VBP are) {PLAYING}))",
        f"(S (NP {MAN} (VP (VBG wearing) (NP (NNS hats)))) (VP {IS} {PLAYING}))",
        f"(S (NP {MAN} (CC and) (NP (DT a) (NN dog))) (VP {PLAYING} (CC and) (VP (VBG singing))))",
        f"(S {MAN} (VP (VBZ plays) (PP (IN on) (NP (NP (NN bob) (POS 's)) (NN guitar)))))",
        f"(S {MAN} (VP {IS} (PP (IN on) (NP (NP (NN stage)) {PLAYING}))))",
        f"(S (S {MAN} (VP {IS} {PLAYING})) (CC and) (S (NP (NNS dogs)) (VP (VBP bark))))",
    ],
)
def test_each_way_of_saying_it_gives_the_same_triple(tree):
    assert read_triple(read_tree(f"(ROOT {tree})")) == ("man", "play", "guitar")


@pytest.mark.parametrize(
    ("tree", "triple"),
    [
        ("", (None, None, None)),
        (MAN, ("man", None, None)),
        (f"(S {PLAYING})", (None, "play", "guitar")),
        (f"(S {MAN} (VP (VBZ sings)))", ("man", "sing", None)),
        (f"(S {MAN} (VP (VBZ moves) (ADVP (RB left))))", ("man", "move left", None)),
        (f"(S {MAN} (VP (VBZ picks) (PRT (RP up)) (NP (NNS toys))))", ("man", "pick up", "toy")),
    ],
)
def test_empty_roles_stay_empty_and_particles_join_their_verb(tree, triple):
    assert read_triple(read_tree(f"(ROOT {tree})")) == triple


LEAVES = [("NN", "clip"), ("NNS", "dogs"), ("VBZ", "is"), ("VBG", "running"), ("IN", "of")]
TREES = st.recursive(
    st.sampled_from([Tree(tag, (), word) for tag, word in [*LEAVES, ("EX", "there")]]),
    lambda trees: st.builds(
        Tree,
        st.sampled_from(["S", "NP", "VP", "PP", "SBAR"]),
        st.lists(trees, min_size=1, max_size=3).map(tuple),
    ),
)


@given(TREES)
def test_any_tree_gives_roles_from_its_own_words(tree):
    triple = read_triple(Tree("ROOT", (tree,)))
    assert set(triple) <= {None, "dog", "be", "run", *tree.words()}
