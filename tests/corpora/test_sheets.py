import datetime
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from syncap.corpora.sheets import MAX_COLUMNS, read_sheet
from syncap.corpora.times import seconds
from syncap.errors import SyncapError
from tests.corpora.factories import write_csv, write_text

ROWS = [["007", "NA"], ["b", "a café, at night"]]


def cells(path):
    sheet = read_sheet(path, ("video",), ("caption",))
    columns = [sheet.column("video"), *sheet.columns("caption")]
    return [[row[column] for column in columns] for _, row in sheet.rows]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffvideo,caption\r\n007,NA\r\nb,"a café, at night"\r\n',
        "sep=;\nVideo; CAPTION ;;\n007;NA;;\n;;;\n b ;a café, at night",
        'My captions, 2024\n\n,video,caption\n0,007,NA\n\n,video,caption\n1,b, "a café, at night"',
        "caption\tvideo\rNA\t007\ra café, at night\tb\r",
        '"video";"caption"\n"007";"NA"\n"b";"a café, at night"\n',
    ],
)
def test_text_is_read_however_it_was_saved(tmp_path, text):
    assert cells(write_text(tmp_path / "a.csv", text)) == ROWS


def test_every_format_gives_the_same_cells(tmp_path):
    records = [{"video": video, "caption": caption} for video, caption in ROWS]
    write_text(tmp_path / "a.jsonl", "\n\n".join(map(json.dumps, records)))
    write_text(tmp_path / "a.json", json.dumps(records, indent=2))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    workbook(
        tmp_path / "a.xlsx", notes=[["hello"]], data=[["Title"], [], ["Video", "Caption"], *ROWS]
    )
    plain = write_csv(tmp_path / "a.tsv", ROWS, delimiter="\t")
    (tmp_path / "a.TSV.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert all(cells(path) == ROWS for path in tmp_path.iterdir())


@given(
    st.lists(st.text(st.sampled_from('ab é,;"\t|\n#'), max_size=12).map(str.strip), max_size=5),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, captions, delimiter):
    assume(not any(delimiter in caption.partition("\n")[2] for caption in captions))
    rows = [[str(index), caption] for index, caption in enumerate(captions)]
    path = write_csv(tmp_path_factory.getbasetemp() / "written.csv", rows, delimiter=delimiter)
    assert cells(path) == rows


def test_lists_of_captions_spread_and_other_lists_do_not(tmp_path):
    records = [
        {"video": 1.10, "caption": ["a", "b"], "vector": [0] * 999},
        {"video": 2, "caption": "c"},
    ]
    path = write_text(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    assert cells(path) == [["1.1", "a", "b"], ["2", "c", ""]]


def test_a_workbooks_cells_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["video", "caption", "caption 2", "caption 3"])
    book.active.append(
        [7, datetime.time(1, 23), datetime.time(0, 1, 23), datetime.timedelta(0, 83)]
    )
    book.active["A2"].number_format, book.active["B2"].number_format = "000", "h:mm"
    book.save(tmp_path / "a.xlsx")
    [[video, *times]] = cells(tmp_path / "a.xlsx")
    assert video == "007"
    assert [seconds(time) for time in times] == [83] * 3


def test_two_worksheets_with_the_table_are_both_named(tmp_path):
    rows = [["video", "caption"], *ROWS]
    with pytest.raises(SyncapError, match="'train' and 'test'"):
        cells(workbook(tmp_path / "a.xlsx", train=rows, test=rows))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'video,caption\na,"open\nb,swallowed\n', "row 2: a quotation mark"),
        ("a.csv", 'video,caption\na,"open\nb,"quoted" word\n', "row 2: a quotation mark"),
        ("a.csv", "video,caption\na,fine\nb,one, two\n", "row 3 has more cells"),
        ("a.csv", "film,words\na,b\n", "It has: film, words"),
        ("a.csv", "video,Video,caption\na,b,c\n", "'video' and 'Video'"),
        ("a.csv", "video" + ",caption" * MAX_COLUMNS, "the limit is"),
        ("a.csv", "", "holds no table"),
        ("a.jsonl", '{"video": "a", "caption": "b"}\n{"video": ', "line 2"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xlsx", "text", "as a workbook"),
        ("a.parquet", "text", "as Parquet"),
        ("a.xls", "", "Save it as .xlsx"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(tmp_path, name, text, message):
    with pytest.raises(SyncapError, match=message):
        cells(write_text(tmp_path / name, text))


@pytest.mark.parametrize("typed", ["83.5", "83,5", "83.5 s", "1:23.5", "00:01:23,500", "8.35E1"])
def test_times_are_read_as_people_write_them(typed):
    assert seconds(typed) == 83.5


@pytest.mark.parametrize("typed", ["1,234", "1:75", "soon", "inf", "00:01:23:12", "2024-01-02"])
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(ValueError, match=typed):
        seconds(typed)


def test_a_cell_merged_downwards_counts_in_each_filled_row(tmp_path):
    rows = [["Title"], ["video", "caption"], ["a", "x"], [None, "y_x000D_z"], [], ["b", "w"]]
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", data=rows))
    for cells_range in ("A1:B1", "A3:A5", "A6:A7", "B6:B7", "D3:D4"):
        book["data"].merge_cells(cells_range)
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx") == [["a", "x"], ["a", "y\rz"], ["b", "w"]]


def test_what_excel_makes_of_a_typed_date_or_of_minutes_past_23_is_undone(tmp_path):
    typed = [datetime.datetime(2024, 1, 2), datetime.timedelta(hours=25, minutes=30)]
    path = workbook(tmp_path / "a.xlsx", data=[["video", "caption"], typed])
    assert cells(path) == [["2024-01-02", "25:30"]]
    with pytest.raises(ValueError, match="write 25:30,"):
        seconds("25:30:00")


def test_a_workbooks_duration_keeps_its_hours(tmp_path):
    rows = [["video", "caption"], ["a", datetime.timedelta(hours=1, minutes=23)]]
    assert cells(workbook(tmp_path / "a.xlsx", data=rows)) == [["a", "1:23:00"]]


def test_an_unquoted_comma_is_not_lost_in_an_empty_last_column(tmp_path):
    text = "video,caption,notes\na,one, two,\nb,x,seen"
    with pytest.raises(SyncapError, match="row 2 has more cells"):
        cells(write_text(tmp_path / "a.csv", text + "\n"))
    assert len(cells(write_text(tmp_path / "a.csv", text + ",\n"))) == 2


def test_a_markdown_tables_rule_is_no_row(tmp_path):
    text = "| video | caption |\n|:---|---|\n| a | x |\n"
    assert cells(write_text(tmp_path / "a.txt", text)) == [["a", "x"]]


def test_json_ids_lose_a_floats_point_and_a_stray_value_is_named(tmp_path):
    text = '{"video": 70.0, "caption": "x"}\n'
    assert cells(write_text(tmp_path / "a.jsonl", text)) == [["70", "x"]]
    with pytest.raises(SyncapError, match="row 2, is not a JSON object"):
        cells(write_text(tmp_path / "a.jsonl", text + "null"))


@given(
    st.permutations(["video", "caption", "notes", "rater"]),
    st.sampled_from([",", ";", "\t", ", "]),
    st.sampled_from(["", "seen"]),
    st.integers(0, 2),
    st.sampled_from(["a cell more", "a cell less", "an open quote", "a quote closed later"]),
)
def test_a_damaged_row_is_refused_by_its_number(tmp_path_factory, header, mark, note, at, damage):
    rows = [dict.fromkeys(header, note) | {"video": f"v{n}", "caption": "a dog"} for n in range(4)]
    if damage == "a cell more":
        rows[at]["caption"] += f"{mark}then a cat"
    elif damage == "a cell less":
        del rows[at]["notes"]
    else:
        rows[at]["caption"] = '"a dog'
        rows[3]["caption"] += '"' * (damage == "a quote closed later")
    lines = [mark.join(row) for row in (header, *(row.values() for row in rows))]
    path = write_text(tmp_path_factory.getbasetemp() / "damaged.csv", "\n".join(lines))
    with pytest.raises(SyncapError, match=f"row {at + 2}"):
        cells(path)


def test_a_quote_left_open_on_the_last_line_is_refused(tmp_path):
    with pytest.raises(SyncapError, match="row 2: a quotation mark"):
        cells(write_text(tmp_path / "a.csv", 'video,caption\na,"open'))


def test_prose_may_run_over_several_lines(tmp_path):
    rows = [["a", "A dog runs.\nThen, at last, 1,000 cats do."]]
    assert cells(write_csv(tmp_path / "a.csv", rows)) == rows


@pytest.mark.parametrize(
    "total",
    [
        ",Total,24",
        ",TOTAL:,24 captions",
        "Grand Total,12,24",
        ",Sum,=COUNTA(C2:C3)",
        "Total: 2 rows",
    ],
)
def test_a_totals_row_is_skipped_and_a_video_called_total_is_not(tmp_path, total):
    text = f"n,video,caption\n,total,a dog runs\n,total2,42\n{total}\n"
    assert cells(write_text(tmp_path / "a.csv", text)) == [
        ["total", "a dog runs"],
        ["total2", "42"],
    ]
