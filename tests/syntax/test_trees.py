import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from syncap.syntax.treebanks import accuracy
from syncap.syntax.trees import Tree, read_tree, read_trees, syntax_tokens

labels = st.sampled_from(["S", "NP", "PRP$"])
leaves = st.builds(Tree, labels, st.just(()), st.text("ab'-.é", min_size=1))
trees = st.recursive(
    leaves, lambda inner: st.builds(Tree, labels, st.lists(inner, min_size=1).map(tuple))
)
CAT = read_tree("(ROOT (S (NP (DT a) (NN cat)) (VP (VBZ runs))))")


@given(trees)
def test_a_written_tree_reads_back(tree):
    assert read_tree(str(tree)) == tree


@given(st.text("() aN\n"))
def test_any_text_is_read_or_refused(text):
    try:
        list(read_trees(text))
    except SyncapError as error:
        assert "line" in str(error)


def test_a_tree_gives_its_parts():
    assert CAT.words() == ["a", "cat", "runs"]
    assert CAT.tags() == ["DT", "NN", "VBZ"]
    assert CAT.phrases() == [(0, 2, "NP"), (2, 3, "VP"), (0, 3, "S")]
    assert " ".join(syntax_tokens(CAT)) == "( ROOT ( S ( NP ( DT ) ( NN ) ) ( VP ( VBZ ) ) ) )"


def test_brackets_in_words_cannot_break_a_tree():
    assert read_tree(str(Tree("ROOT", (Tree("NN", (), ":)"),)))).words() == [":-RRB-"]


def test_depth_is_no_limit():
    text = "(S " * 5000 + "(NN a)" + ")" * 5000
    assert str(read_tree(text)) == text


def test_a_fault_is_given_its_line():
    with pytest.raises(SyncapError, match=r"line 2.*never closed"):
        list(read_trees("(NN a)\n(S (NN b)\n(NN c)"))


def test_accuracy_counts_labelled_brackets_and_tags():
    other = read_tree("(ROOT (NP (DT a) (NN cat) (NNS runs)))")
    assert accuracy([CAT], [CAT]) == {"f1": 100, "pos": 100, "sentences": 1}
    assert accuracy([CAT, CAT], [CAT, other]) == {"f1": 60, "pos": 83.33, "sentences": 2}
