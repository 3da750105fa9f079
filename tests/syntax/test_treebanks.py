import shutil

import pytest

from syncap.errors import SyncapError
from syncap.syntax.cleaning import clean
from syncap.syntax.treebanks import load_treebanks
from syncap.syntax.trees import read_tree
from tests.syntax.factories import toy_trees


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("( (S (NP-SBJ-1 (-NONE- *)) (VP=2 (VB Go)) (. !)))", "(S (VP (VB go)))"),
        ("(NP (NP (NN man) (POS RSQUOs)) (CODE <x>))", "(NP (NN man) (POS 's))"),
        ("(NP (DT a) (NN T) (HYPH -) (NN shirt))", "(NP (DT a) (NN t-shirt))"),
        ("(NP (ADJP (RB well) (HYPH -) (VBN known)) (NN man))", "(NP (JJ well-known) (NN man))"),
        ("(NP (NML (NN ice) (NN cream)) (NN van))", "(NP (NN ice) (NN cream) (NN van))"),
        ("(PP (TO to) (NP (PRP me)))", "(PP (IN to) (NP (PRP me)))"),
        ("(TOP (INTJ (UH Oh)) (NP (PRP you)))", "(FRAG (INTJ (UH oh)) (NP (PRP you)))"),
    ],
)
def test_cleaning_gives_one_convention(raw, cleaned):
    assert str(clean(read_tree(raw))) == f"(ROOT {cleaned})"


@pytest.fixture
def folder(tmp_path):
    """Forty documents of five sentences."""
    (folder := tmp_path / "bank").mkdir()
    trees = list(toy_trees())
    for number in range(40):
        (folder / f"{number}.mrg").write_text("\n".join(trees[5 * number : 5 * number + 5]))
    (folder / "README.txt").write_text("Not a tree.")
    return folder


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_an_archive_is_divided_like_its_folder(folder, tmp_path, kind):
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", kind, tmp_path, "bank")
    (loose,), (packed,) = load_treebanks([folder], 0.1), load_treebanks([archive], 0.1)
    assert (loose.train, loose.val, loose.test) == (packed.train, packed.val, packed.test)


def test_documents_are_held_out_whole(folder):
    (treebank,) = load_treebanks([folder], 0.1)
    order = [clean(read_tree(text)) for text in toy_trees()]
    for part in (treebank.val, treebank.test):
        assert len(part) == 5 * len({order.index(tree) // 5 for tree in part}) == 20


def test_no_treebank_trains_on_what_another_holds_out(folder, tmp_path):
    (single := tmp_path / "same.txt").write_text("\n".join(toy_trees()))
    treebanks = load_treebanks([folder, single], 0.1)
    held = {tree for treebank in treebanks for tree in treebank.val + treebank.test}
    assert all(held.isdisjoint(treebank.train) for treebank in treebanks)


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.mrg", "(S (NN a))\nplain words", "a.mrg, line 2"),
        ("a.mrg", "(S (NN a))", "too few"),
        ("a.mrg", "(S " * 3000 + "(NN a)" + ")" * 3000, "nested too deeply"),
        ("a.zip", "no archive", "archive"),
    ],
    ids=["prose", "short", "deep", "archive"],
)
def test_a_faulty_treebank_is_named(tmp_path, name, text, fault):
    (tmp_path / name).write_text(text)
    with pytest.raises(SyncapError, match=fault):
        load_treebanks([tmp_path / name], 0.1)
