"""The Stanza back end, on a tiny tagger and parser made and saved by Stanza's classes."""

import json
import shutil

import pytest
import stanza

from syncap.errors import SyncapError
from syncap.storage.legacy_checkpoints import convert_to_zip, is_legacy
from syncap.syntax.parsers import load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.stanza_models import StanzaModels
from syncap.syntax.stanza_parser import converted
from syncap.syntax.trees import read_tree

TREE = "(ROOT (S (NP (DT a) (NN cat)) (VP (VBZ sees) (NP (DT the) (NN dog)))))"


def save_tagger(path, pretrain):
    from stanza.models import tagger
    from stanza.models.pos.data import Dataset
    from stanza.models.pos.trainer import Trainer

    sizes = "hidden_dim char_hidden_dim deep_biaff_hidden_dim composite_deep_biaff_hidden_dim"
    args = tagger.parse_args([f"--{name}=8" for name in sizes.split()] + ["--shorthand=en_tiny"])
    words = [
        {"id": number, "text": leaf.word, "upos": "X", "xpos": leaf.label, "feats": "A=B"}
        for number, leaf in enumerate(read_tree(TREE).leaves(), 1)
    ]
    document = stanza.Document([words])
    vocab = Dataset.init_vocab([document], args)
    trainer = Trainer(args=args, vocab=vocab, pretrain=pretrain, device="cpu")
    data = Dataset(document, args, pretrain, vocab=vocab, evaluation=False)
    for _ in range(60):
        trainer.update(next(iter(data.to_loader(batch_size=1))))
    trainer.save(str(path))


def save_parser(path, vectors):
    from stanza.models import constituency_parser
    from stanza.models.common.foundation_cache import FoundationCache
    from stanza.models.constituency import parser_training, tree_reader

    flags = "--shorthand=en_tiny --cpu --hidden_size=8 --no_multistage --no_checkpoint"
    args = constituency_parser.parse_args([f"--wordvec_pretrain_file={vectors}", *flags.split()])
    args |= {"retag_package": "default", "retag_method": "xpos"}
    trees = tree_reader.read_trees(TREE)
    trainer, *_ = parser_training.build_trainer(args, trees, trees, [], FoundationCache(), None)
    trainer.save(str(path), save_optimizer=False)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import torch
    from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("stanza")
    paths = {name: folder / "en" / name / "tiny.pt" for name in ("pretrain", "pos", "constituency")}
    for path in paths.values():
        path.parent.mkdir(parents=True)
    vocab = PretrainedWordVocab(["cat", "dog"])
    vectors = Pretrain(vocab=vocab, emb=torch.randn(len(vocab), 3))
    vectors.save(str(paths["pretrain"]))
    save_tagger(paths["pos"], vectors)
    convert_to_zip(paths["pretrain"], folder / "vectors.pt")  # Stanza can't load what it saved.
    save_parser(paths["constituency"], folder / "vectors.pt")
    (folder / "vectors.pt").unlink()
    entry = {"tiny": {"dependencies": [{"model": "pretrain", "package": "tiny"}]}}
    english = {"tokenize": {"tiny": {}}, "pos": entry, "constituency": entry}
    english["packages"] = {"default": dict.fromkeys(english, "tiny")}
    (folder / "resources.json").write_text(json.dumps({"en": english}))
    return folder


def test_each_sentence_gets_one_tree_over_its_own_words(models):
    sentences = [["a", "cat", ".", "the", "dog", "ca", "n't"], [], ["t-shirt"], ["a", "(", "b"]]
    trees = load_parser(SyntaxSettings(parser="stanza", models=models), "cpu").parse(sentences)
    assert [tree.words() for tree in trees] == sentences
    assert {read_tree(str(tree)).label for tree in trees} == {"ROOT"}
    assert set(trees[0].tags()) <= {"DT", "NN", "VBZ"}


def test_stanzas_trees_get_the_compact_parsers_conventions():
    from stanza.models.constituency.tree_reader import read_trees

    (tree,) = read_trees(
        "(ROOT (S (NP (NML (NN city) (NN bus)) (ADJP (RB well) (HYPH -) (VBN known)) (NN driver))"
        " (VP (VBZ goes) (PP (TO to) (NP (NN check) (HYPH -) (RP in))))))"
    )
    assert str(
        converted(tree, ["city", "bus", "well-known", "driver", "goes", "to", "check-in"])
    ) == (
        "(ROOT (S (NP (NN city) (NN bus) (JJ well-known) (NN driver))"
        " (VP (VBZ goes) (PP (IN to) (NP (NN check-in))))))"
    )


def test_each_release_of_stanza_gets_its_own_index(monkeypatch, tmp_path):
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(tmp_path))
    monkeypatch.setattr("stanza.resources.common.DEFAULT_MODEL_DIR", str(tmp_path))
    monkeypatch.setattr(stanza, "download", lambda *_, **__: None)
    assert StanzaModels(None).fetch() == tmp_path / stanza.__resources_version__


def test_either_format_gives_the_same_trees_and_the_folder_is_left_as_it_was(models, tmp_path):
    before = {path: path.read_bytes() for path in models.rglob("*.*")}
    zipped = shutil.copytree(models, tmp_path / "zipped")
    for path in models.rglob("*.pt"):
        assert is_legacy(path)
        convert_to_zip(path, zipped / path.relative_to(models))
    old, new = (
        load_parser.__wrapped__(SyntaxSettings(parser="stanza", models=folder), "cpu")
        for folder in (models, zipped)
    )
    sentences = [read_tree(TREE).words()]
    assert str(old.parse(sentences)[0]) == str(new.parse(sentences)[0])
    assert {path: path.read_bytes() for path in models.rglob("*.*")} == before


@pytest.mark.parametrize("name", ["resources.json", "en/pos/tiny.pt", "en/pretrain/tiny.pt"])
def test_a_file_that_was_cut_short_is_named(models, tmp_path, name):
    folder = shutil.copytree(models, tmp_path / "models")
    (folder / name).write_bytes((folder / name).read_bytes()[:-5])
    with pytest.raises(SyncapError, match=rf"{name}.*\nDownload them again"):
        load_parser(SyntaxSettings(parser="stanza", models=folder), "cpu")


def test_a_folder_of_models_has_its_own_identity(models):
    own = SyntaxSettings(parser="stanza", models=models).identity()
    assert own != SyntaxSettings(parser="stanza").identity()


def test_a_folder_without_models_is_named(tmp_path):
    with pytest.raises(SyncapError, match=r"lacks resources\.json"):
        load_parser(SyntaxSettings(parser="stanza", models=tmp_path), "cpu")
