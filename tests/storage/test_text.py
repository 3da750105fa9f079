import gzip

import pytest

from syncap.errors import SyncapError
from syncap.storage import text
from syncap.storage.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_is_read_with_any_line_ending_and_gzipped(tmp_path, encoding):
    data = "café\u200b\r\nb\rc\n".encode(encoding)
    (tmp_path / "a.txt").write_bytes(data)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(data))
    assert {read_text(path) for path in tmp_path.iterdir()} == {"café\u200b\nb\nc\n"}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "a\ncafé".encode("cp1252"), "line 2, is not UTF-8"),
        ("a.csv", "a".encode("utf-16"), "CSV UTF-8"),
        ("a.gz", b"plain", "Not a gzipped file"),
        ("a.gz", gzip.compress(b"text", mtime=0)[:-9], "ended before"),
        ("a.txt", b"a" * 101, "limit"),
        ("a.gz", gzip.compress(b"a" * 101, mtime=0), "limit"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(text, "MAX_BYTES", 100)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SyncapError, match=message):
        read_text(tmp_path / name)
