import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from syncap.report.figures import Axis, thinned
from syncap.report.table import Number, Table, latex, markdown, spreadsheet

TEXTS = st.text("ab1 \n\\`*_[]()<>|&~$!#@:{}%^=+-", min_size=1).filter(str.strip)


def table_of(text):
    return Table("t", "Title", ["Name", "Score ↑"], [[text, Number(-1.5, 1, (-2, 1))]])


@given(TEXTS)
def test_text_stays_text_in_markdown(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown(table_of(text), "T"))
    *_, name, score, _ = (token.children for token in tokens if token.type == "inline")
    assert [(piece.type, piece.content) for piece in name] == [("text", " ".join(text.split()))]
    assert score[0].content == "-1.5 [-2.0, 1.0]"


@given(TEXTS)
def test_text_stays_text_in_latex(text):
    lines = latex(table_of(text), "T").splitlines()
    cell = lines[lines.index(r"\midrule") + 1].partition(r" & \begin{tabular}")[0]
    cell = re.sub(r"^\\parbox.*?raggedright (.*)\\strut}$", r"\1", cell)
    left = re.sub(r"\\[&%$#_{}]|\\(text[a-z]+|allowbreak)\{\}|\{[][*]\}", "", cell)
    assert not set(left) & set("\\&%$#_{}~^<>|[]*")


def test_a_spreadsheet_gets_numbers_and_no_formula():
    rows = list(csv.reader(io.StringIO(spreadsheet(table_of("=1+1"), synthetic=False))))
    assert rows == [["Name", "Score", "Score, low", "Score, high"], ["'=1+1", "-1.5", "-2", "1"]]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_an_axis_spans_its_values_with_a_few_ticks(values):
    axis = Axis.over(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(0 <= axis.place(value, 0, 100) <= 100 for value in values)


def test_a_long_line_is_thinned_to_its_means():
    points = thinned([(step, step % 2) for step in range(2000)])
    assert len(points) == 200 and {y for _, y in points} == {0.5}
