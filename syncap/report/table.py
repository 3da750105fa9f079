"""The report's tables, and their Markdown, CSV and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from syncap.metrics.ratings import as_text

NOT_COMPARABLE = "†"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces keep `\\` at the end of the row above from taking these as its arguments.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
        "−": "$-$",
        "×": r"$\times$",
        "†": r"\dag{}",
    }
)


class Number(NamedTuple):
    value: float
    digits: int = 0
    interval: Sequence[float] | None = None
    comparable: bool | None = None
    """Set only on a paper's figure: whether it was measured as the run's was."""

    @property
    def text(self) -> str:
        return self._shown(self.value) + (NOT_COMPARABLE if self.comparable is False else "")

    @property
    def brackets(self) -> str:
        return f"[{', '.join(map(self._shown, self.interval))}]" if self.interval else ""

    def _shown(self, value: float) -> str:
        return f"{value:z,.{self.digits}f}"


Cell = str | Number | None


@dataclass(frozen=True)
class Table:
    name: str
    """Its files' stem, and its anchor in the page."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    bars: int | None = None
    """The column that the page also draws as bars."""
    folded: bool = False
    """Whether the page hides it until it is asked for."""

    def numbers(self, column: int) -> list[Number]:
        return [cell for row in self.rows if isinstance(cell := row[column], Number)]


def write_table_files(table: Table, synthetic: bool, folder: Path) -> None:
    title = table.title + (" (synthetic demo)" if synthetic else "")
    forms = {"md": markdown(table, title), "csv": spreadsheet(table, synthetic)}
    for suffix, text in (forms | {"tex": latex(table, title)}).items():
        (folder / f"{table.name}.{suffix}").write_text(text, encoding="utf-8", newline="")


def markdown(table: Table, title: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$!#@:]", r"\\\g<0>", text)

    head, *body = _lines(table, escape, "{}")
    rule = ["--:" if table.numbers(at) else ":--" for at in range(len(head))]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in (head, rule, *body))
    notes = (escape(" ".join(note.split())) for note in table.notes)
    return "\n\n".join([f"**{escape(title)}**", grid, *notes]) + "\n"


def latex(table: Table, title: str) -> str:
    """A float that needs the booktabs package."""

    def escape(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX)

    head, *body = (" & ".join(line) + r" \\" for line in _lines(table, escape, r"{{\tiny {}}}"))
    layout = "".join("r" if table.numbers(at) else "l" for at in range(len(table.columns)))
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{escape(title)}}}",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        head,
        r"\midrule",
        *(line.replace("†", escape("†")) for line in body),
        r"\bottomrule",
        r"\end{tabular}",
        *(rf"\par{{\footnotesize {escape(note)}\par}}" for note in table.notes),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def spreadsheet(table: Table, synthetic: bool) -> str:
    """Numbers are unrounded. Intervals and marks have columns of their own."""
    columns = [column for at in range(len(table.columns)) for column in _plain_columns(table, at)]
    if synthetic:
        columns.append(["Data", *["synthetic"] * len(table.rows)])
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, line) for line in zip(*columns, strict=True))
    return text.getvalue()


def _plain_columns(table: Table, at: int) -> Iterator[list[object]]:
    label, cells = table.columns[at].rstrip(" ↓↑"), [row[at] for row in table.rows]
    yield [label, *(cell.value if isinstance(cell, Number) else cell for cell in cells)]
    intervals = [cell.interval if isinstance(cell, Number) else None for cell in cells]
    if any(intervals):
        for side, end in enumerate(("low", "high")):
            yield [f"{label}, {end}", *(pair and pair[side] for pair in intervals)]
    marks = [cell.comparable if isinstance(cell, Number) else None for cell in cells]
    if set(marks) - {None}:
        yield [f"{label}, comparable", *marks]


def _lines(table: Table, escape: Callable[[str], str], small: str) -> list[list[str]]:
    """The head and the rows as text. `small` is the format of an interval."""

    def text(cell: Cell) -> str:
        if isinstance(cell, Number):
            return f"{cell.text} {small.format(cell.brackets)}" if cell.interval else cell.text
        return "–" if cell is None else escape(" ".join(cell.split()))

    return [list(map(text, line)) for line in (table.columns, *table.rows)]
