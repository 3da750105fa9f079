"""Reading treebanks, holding parts of them out, and scoring a parser on those."""

import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from syncap.errors import SyncapError
from syncap.storage.digests import stable_number
from syncap.storage.text import check_size, content_suffix, read_text
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.cleaning import clean
from syncap.syntax.trees import Tree, read_trees

SUFFIXES = (".mrg", ".ptb", ".parse", ".tree", ".trees", ".txt")
"""The files that are read in a folder or an archive."""
MANY_DOCUMENTS = 20
"""A treebank with fewer files is divided by sentence."""
_TRACE = re.compile(r"-NONE- [^\s()]+")

Sentences = dict[tuple[str, ...], Tree]


@dataclass(frozen=True)
class Treebank:
    """Cleaned trees. No sentence is in two parts, or twice in one."""

    name: str
    train: list[Tree]
    val: list[Tree]
    test: list[Tree]


def load_treebanks(paths: Sequence[Path], held_out: float) -> list[Treebank]:
    """Read and divide each treebank. A sentence that one holds out is in none's training part."""
    if not paths:
        raise SyncapError("[parser] treebanks is empty. Name files, folders or archives of trees.")
    divided = [_divide(_read_documents(path), held_out) for path in paths]
    unseen = {words for _, val, test in divided for words in (*val, *test)}
    treebanks = []
    for path, (train, val, test) in zip(paths, divided, strict=True):
        kept = [tree for words, tree in train.items() if words not in unseen]
        checks = [tree for words, tree in val.items() if words not in test]
        if not (kept and checks and test):
            raise SyncapError(
                f"{path} has too few distinct sentences of 1 to {MOST_WORDS} words to train on "
                f"some and hold others out. In folders and archives, {', '.join(SUFFIXES)} files "
                "are read."
            )
        treebanks.append(Treebank(path.name, kept, checks, list(test.values())))
    return treebanks


def _divide(documents: dict[str, Sentences], share: float) -> tuple[Sentences, ...]:
    """(train, val, test). Documents go to test, then to val, in the order of their hashes."""
    if len(documents) < MANY_DOCUMENTS:
        documents = {" ".join(w): {w: t} for trees in documents.values() for w, t in trees.items()}
    wanted = share * sum(map(len, documents.values()))
    train, val, test = Sentences(), Sentences(), Sentences()
    for name in sorted(documents, key=lambda name: stable_number(PurePath(name).name)):
        part = test if len(test) < wanted else val if len(val) < wanted else train
        part.update(documents[name])
    return train, val, test


def _read_documents(path: Path) -> dict[str, Sentences]:
    documents = {}
    for name, text in sorted(_texts(path)):
        try:
            trees = [clean(tree) for tree in read_trees(_TRACE.sub("", text))]
        except (SyncapError, RecursionError) as error:
            fault = error if isinstance(error, SyncapError) else "a tree is nested too deeply."
            raise SyncapError(f"{path / name}, {fault}") from None
        sentences = {tuple(tree.words()): tree for tree in trees}
        documents[name] = {w: tree for w, tree in sentences.items() if 0 < len(w) <= MOST_WORDS}
    return documents


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    """The name and the text of each document."""
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        yield from ((name, read_text(path / name)) for name in names if _holds_trees(name))
    elif {".zip", ".tar", ".tgz"}.isdisjoint(path.suffixes):
        yield "", read_text(path)
    else:
        try:
            yield from ((name, data.decode("utf-8-sig")) for name, data in _members(path))
        except (OSError, EOFError, UnicodeError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise SyncapError(
                f"Can't read {path} as an archive of UTF-8 files: {error}. Unpack it, and name "
                "the folder."
            ) from error


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    size = 0
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in filter(_holds_trees, zipped.namelist()):
                check_size(path, size := size + zipped.getinfo(name).file_size)
                yield name, zipped.read(name)
        return
    with tarfile.open(path) as archive:
        for member in archive:
            check_size(path, size := size + member.size)
            if member.isfile() and _holds_trees(member.name):
                yield member.name, archive.extractfile(member).read()  # type: ignore[union-attr]


def _holds_trees(name: str) -> bool:
    file = Path(name)
    aside = file.name.lower().startswith((".", "readme", "license", "licence"))
    return content_suffix(file) in SUFFIXES and not aside


def accuracy(gold: Sequence[Tree], parsed: Sequence[Tree]) -> dict[str, float]:
    """Labelled-bracket F1 (without the root and the tags) and tag accuracy, both in %."""
    matched = brackets = right_tags = words = 0
    for expected, found in zip(gold, parsed, strict=True):
        wanted, given = Counter(expected.phrases()), Counter(found.phrases())
        matched += (wanted & given).total()
        brackets += wanted.total() + given.total()
        agreements = [a == b for a, b in zip(expected.tags(), found.tags(), strict=True)]
        right_tags += sum(agreements)
        words += len(agreements)
    return {
        "f1": round(200 * matched / brackets, 2),
        "pos": round(100 * right_tags / words, 2),
        "sentences": len(gold),
    }
