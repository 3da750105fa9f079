import gzip
import io
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from syncap.storage import text
from syncap.storage.text import read_lines, read_stream, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_is_read_with_any_line_ending_and_gzipped(tmp_path, encoding):
    data = "café\u200b\r\nb\rc\n".encode(encoding)
    (tmp_path / "a.txt").write_bytes(data)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(data))
    assert {read_text(path) for path in tmp_path.iterdir()} == {"café\u200b\nb\nc\n"}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"a\ncaf\x81 noir", "line 2, is not UTF-8"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(20), "binary data"),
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


@given(
    st.lists(st.sampled_from(["a dog", "café", "it’s", "“so”", "£5", "½", "Straße", "–"])),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([0, 10_000]),
)
def test_what_excel_saves_comes_back_wherever_the_accents_stand(words, encoding, plain_rows):
    saved = "video,caption\n" + "a,a dog runs in the park\n" * plain_rows + f"b,{' '.join(words)}\n"
    assert read_stream(io.BytesIO(saved.encode(encoding)), "a.csv") == saved


def test_windows_1252_is_named_once_with_a_sample(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("syncap"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("syncap"), "propagate", False)
    (tmp_path / "a.txt").write_bytes("a café at night".encode("cp1252"))
    assert read_text(tmp_path / "a.txt") == read_text(tmp_path / "a.txt")
    [message] = caplog.messages
    assert "Windows-1252, as in 'a café at night'" in message


@pytest.mark.parametrize(
    ("content", "message"),
    [("a\n" * 11, "limit of 10 lines"), ("a\n" + "b" * 11, "line 2, is longer")],
)
def test_too_many_lines_and_too_long_a_line_are_refused(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(text, "MAX_ITEMS", 10)
    monkeypatch.setattr(text, "MAX_LINE", 10)
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(SyncapError, match=message):
        read_lines(tmp_path / "a.txt")
