import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from syncap.errors import SyncapError
from syncap.words.settings import WordSettings
from syncap.words.vectors import load_vectors
from tests.metrics.factories import PIECES, write_embeddings

GLOVE = (
    ', 0 1\n" 1 2\nat name@domain.com 9 9\n. . . 8 8\nat 3 4\n.\xa0. 7 7\ndog 5 -6e-1\n'.encode()
)


@pytest.mark.parametrize("form", ["txt", "windows", "word2vec", "txt.gz", "zip"])
def test_glove_keeps_only_wanted_words_whatever_its_form(tmp_path, form):
    path = tmp_path / f"glove.2d.{form}"
    if form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("glove.2d.txt", GLOVE)
    else:
        others = {
            "txt.gz": gzip.compress(GLOVE),
            "windows": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n"),
            "word2vec": b"7 2\n" + GLOVE,
        }
        path.write_bytes(others.get(form, GLOVE))
    vectors = load_vectors(WordSettings(glove=path), ["dog", "at", '"', ".", "absent"])
    assert vectors.name.startswith("glove.2d")
    assert vectors.index == {'"': 0, "at": 1, "dog": 2}
    np.testing.assert_allclose(vectors.matrix, [[1, 2], [3, 4], [5, -0.6]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "holds no word vectors"),
        ("a.txt", b"this is prose\n", "line 1: not a word vector"),
        ("a.txt", b"cat 1 2\ndog 1", "line 2: the vector is cut short"),
        ("a.gz", gzip.compress(GLOVE)[:20], "Can't read"),
        pytest.param("a.gz", gzip.compress(b"dog" + b" 0.5" * 2**19), "the limit of", id="long"),
        ("a.zip", GLOVE, "Can't read"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SyncapError, match=message):
        load_vectors(WordSettings(glove=tmp_path / name), ["dog"])


def test_an_archive_of_several_widths_is_not_guessed_at(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("50d.txt", GLOVE)
        archive.writestr("300d.txt", GLOVE)
    with pytest.raises(SyncapError, match=r"50d\.txt, 300d\.txt"):
        load_vectors(WordSettings(glove=tmp_path / "glove.zip"), ["dog"])


def test_a_model_gives_the_centred_mean_of_a_words_pieces(tmp_path):
    table = write_embeddings(tmp_path)
    vectors = load_vectors(WordSettings(model=str(tmp_path)), ["dogs", "zebra"])
    expected = table[[PIECES.index("dog"), PIECES.index("##s")]].mean(0) - table.mean(0)
    assert vectors.index == {"dogs": 0}
    np.testing.assert_allclose(vectors.matrix[0], expected, atol=1e-6)


def test_vectors_load_without_torch(tmp_path):
    write_embeddings(tmp_path)
    program = (
        "import sys; from syncap.words.vectors import *;"
        "load_vectors(WordSettings(model=sys.argv[1]), ['dog']); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


def test_tabs_may_part_a_word_from_its_numbers(tmp_path):
    (tmp_path / "a.tsv").write_text("cat\t1\t2\ndog\t3\t4\n")
    vectors = load_vectors(WordSettings(glove=tmp_path / "a.tsv"), ["dog", "absent"])
    assert vectors.matrix.tolist() == [[3, 4]]


def test_a_download_that_broke_off_is_noticed_on_any_word(tmp_path):
    (tmp_path / "a.txt").write_text("cat 1 2\ncow 1")
    with pytest.raises(SyncapError, match="line 2: the vector is cut short"):
        load_vectors(WordSettings(glove=tmp_path / "a.txt"), ["dog"])
