import io
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from syncap.cli import main
from syncap.errors import SyncapError
from syncap.storage import text
from tests.corpora.factories import read, texts, write_json, write_text

LONG = "dog " * 2500
PLAIN = {"use_dictionary": False}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 100_000)
    monkeypatch.setattr(text, "MAX_ITEMS", 1000)


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (pa.array([LONG] * 50).dictionary_encode(), {}),
        (pa.array([LONG] * 50), {"store_schema": False}),
        (pa.array([LONG] * 50, pa.large_string()), {"row_group_size": 20}),
        (pa.array([[LONG] * 2] * 50), {}),
        (pa.array([{"text": LONG}] * 50), {}),
        (pa.array([[("en", LONG)]] * 50, pa.map_(pa.string(), pa.string())), {}),
        (pa.array([LONG.encode()] * 50, pa.binary(len(LONG))), {}),
        (pa.array([LONG] * 50), {**PLAIN, "column_encoding": {"other": "DELTA_BYTE_ARRAY"}}),
        (pa.array([[0] * 100] * 50), {}),
    ],
)
def test_parquet_is_measured_with_its_repeats_written_out(tmp_path, column, options):
    table = pa.table({"video": ["a"] * 50, "caption": ["x"] * 50, "other": column})
    pq.write_table(table[:2], tmp_path / "a.parquet", **options)
    assert texts(read(tmp_path / "a.parquet").captions) == {"a": ["x", "x"]}
    pq.write_table(table, tmp_path / "a.parquet", **options)
    with pytest.raises(SyncapError, match="the limit of"):
        read(tmp_path / "a.parquet")


def test_a_workbook_is_measured_with_its_empty_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active["XFD1"] = "far"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(SyncapError, match="limit of 1,000 cells"):
        read(tmp_path / "a.xlsx")


def test_json_has_limits_of_values_and_of_depth(tmp_path):
    with pytest.raises(SyncapError, match="limit of 1,000 values"):
        read(write_json(tmp_path / "a.json", [[[]]] * 400))
    with pytest.raises(SyncapError, match="limit is 100 levels"):
        read(write_text(tmp_path / "a.json", "[" * 101 + "]" * 101))


def test_an_endless_standard_input_is_refused(monkeypatch, capsys):
    class Endless(io.BytesIO):
        def read(self, size):
            return b"a" * size

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Endless()))
    assert main(["parse", "-"]) == 1
    assert "The standard input holds more than the limit" in capsys.readouterr().err
