"""The report's tables, and their Markdown, CSV and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from syncap.metrics.ratings import as_text
from syncap.metrics.registry import METRICS, SIGNIFICANCE
from syncap.metrics.table import DEVIATIONS, owners_of

NOT_COMPARABLE, SURE = "†", "*"

_LATEX_LINES = 40
"""As many as fit a page of the article class. A longer table goes on in further floats."""
_LATEX_WRAP = 36
"""Characters in a line of a cell."""
_NOT_IN_PDFLATEX = re.compile("[^ -~±À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ§‘’“”–—…↓↑−×†]")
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
        "±": r"$\pm$",
    }
)


class Number(NamedTuple):
    value: float
    digits: int = 0
    interval: Sequence[float] | None = None
    comparable: bool | None = None
    """Set only on a paper's figure: whether it was measured as the run's was."""

    deviation: float | None = None
    """Over the seeds."""
    best: bool = False
    p_value: float | None = None
    """Of a score's difference from the best, or of a difference itself."""

    @property
    def text(self) -> str:
        spread = "" if self.deviation is None else f" ± {self._shown(self.deviation)}"
        mark = NOT_COMPARABLE if self.comparable is False else SURE * self.sure
        return self._shown(self.value) + spread + mark

    @property
    def sure(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE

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
    metrics: Sequence[str] = ()
    """Those that the page and the Markdown explain beneath it. A paper does so in its text."""
    remarks: Mapping[str, str] = field(default_factory=dict)
    """What every format must say of a system that the table shows, by its name."""
    formats: Sequence[str] = ("csv", "md", "tex")
    split: str = ""
    """The split of its scores, where that is not the test split. Every format names it."""

    @property
    def caption(self) -> str:
        return f"{self.title} ({self.split} split)" if self.split else self.title

    def numbers(self, column: int) -> list[Number]:
        return [cell for row in self.rows if isinstance(cell := row[column], Number)]

    def remarks_on(self, *rows: Sequence[Cell]) -> list[str]:
        """Each remark once, after the systems that it is about."""
        cells = [cell for row in rows for cell in row[:2] if isinstance(cell, str)]
        shown = {name: self.remarks.get(name) for cell in cells for name in cell.split(", ")}
        owners = owners_of(shown, lambda remark: [remark])
        return [f"{', '.join(names)}: {remark}" for remark, names in owners.items()]

    @property
    def glossary(self) -> list[str]:
        lines = dict.fromkeys(METRICS[metric].about for metric in self.metrics)
        return [" ".join(lines)] if lines else []

    @property
    def footnotes(self) -> list[str]:
        """The notes, the remarks on its systems, and a key to the marks that it uses."""
        cells = [cell for at in range(len(self.columns)) for cell in self.numbers(at)]
        key = {
            "In brackets: the 95% bootstrap interval.": any(cell.interval for cell in cells),
            DEVIATIONS: any(cell.deviation is not None for cell in cells),
            f"Bold: the best system. {SURE} Surely worse than the best (paired bootstrap, "
            f"p < {SIGNIFICANCE}).": any(cell.best for cell in cells),
        }
        remarks = self.remarks_on(*self.rows)
        marks = " ".join(filter(key.get, key))
        return list(dict.fromkeys(filter(None, [*self.notes, *remarks, marks])))


def write_table_files(table: Table, synthetic: bool, folder: Path) -> None:
    for suffix in table.formats:
        text = formatted(table, suffix, synthetic)
        (folder / f"{table.name}.{suffix}").write_text(text, encoding="utf-8", newline="")


def formatted(table: Table, suffix: str, synthetic: bool) -> str:
    if suffix in ("csv", "tsv"):
        return spreadsheet(table, synthetic, "excel" if suffix == "csv" else "excel-tab")
    title = table.caption + (" (synthetic demo)" if synthetic else "")
    return markdown(table, title) if suffix == "md" else latex(table, title)


def markdown(table: Table, title: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$!#@:]", r"\\\g<0>", " ".join(text.split()))

    def number(cell: Number) -> str:
        return f"{f'**{cell.text}**' if cell.best else escape(cell.text)} {cell.brackets}".strip()

    head, *body = _lines(table, escape, number)
    rule = ["--:" if table.numbers(at) else ":--" for at in range(len(head))]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in (head, rule, *body))
    return (
        "\n\n".join([f"**{escape(title)}**", grid, *map(escape, table.glossary + table.footnotes)])
        + "\n"
    )


def latex(table: Table, title: str) -> str:
    """Floats that fit the page: a wide table is scaled down, and a long one divided."""
    head, *body = (" & ".join(line) + r" \\" for line in _lines(table, _tex_cell, _tex_number))
    layout = "".join("r" if table.numbers(at) else "l" for at in range(len(table.columns)))
    notes = " ".join(table.footnotes)
    pages: list[list[str]] = [[]]
    room = full = _LATEX_LINES - len(notes) // 80
    for line, row in zip(body, table.rows, strict=True):
        height = max(map(_tex_height, row))
        if height > room and pages[-1]:
            pages, room = [*pages, []], full
        pages[-1].append(line)
        room -= height
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for number, rows in enumerate(pages):
        ending = ", continued}" if number else rf"}}\label{{tab:{table.name}}}"
        lines += [
            r"\begin{table*}[tp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_tex(title)}{ending}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{layout}}}",
            *(r"\toprule", head, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\par\smallskip{{\footnotesize\raggedright {_tex(notes)}\par}}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _tex(text: str) -> str:
    """A character that would stop pdflatex is spelt as its code point."""
    text = _NOT_IN_PDFLATEX.sub(lambda found: f"U+{ord(found[0]):04X}", " ".join(text.split()))
    return text.translate(_LATEX)


def _tex_cell(text: str) -> str:
    if len(text) <= _LATEX_WRAP:
        return _tex(text)
    # A signature or a path has no spaces to break at.
    words = (re.findall(r"[^|/]{1,24}[|/]?|[|/]", word) for word in text.split())
    breakable = " ".join(r"\allowbreak{}".join(map(_tex, pieces)) for pieces in words)
    return rf"\parbox[t]{{{_LATEX_WRAP * 0.6:g}em}}{{\raggedright {breakable}\strut}}"


def _tex_number(cell: Number) -> str:
    text = _tex(cell.text).replace("-", "$-$").replace(_tex(SURE), r"\rlap{$^{*}$}")
    text = rf"{{\bfseries\boldmath {text}}}" if cell.best else text
    if not cell.interval:
        return text
    beneath = cell.brackets.replace("-", "$-$")
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-2pt]{{\tiny {beneath}}}\end{{tabular}}"


def _tex_height(cell: Cell) -> int:
    if isinstance(cell, Number):
        return 2 if cell.interval else 1
    return 1 + len(cell or "") // _LATEX_WRAP


def spreadsheet(table: Table, synthetic: bool, dialect: str = "excel") -> str:
    """Numbers are unrounded. Intervals, marks and remarks have columns of their own."""
    columns = [column for at in range(len(table.columns)) for column in _plain_columns(table, at)]
    if any(remarks := [" ".join(table.remarks_on(row)) for row in table.rows]):
        columns.append(["Remark", *remarks])
    if table.split:
        columns.append(["Split", *[table.split] * len(table.rows)])
    if synthetic:
        columns.append(["Data", *["synthetic"] * len(table.rows)])
    text = io.StringIO()
    csv.writer(text, dialect).writerows(map(as_text, line) for line in zip(*columns, strict=True))
    return text.getvalue()


def _plain_columns(table: Table, at: int) -> Iterator[list[object]]:
    label, cells = table.columns[at].rstrip(" ↓↑"), [row[at] for row in table.rows]
    yield [label, *(cell.value if isinstance(cell, Number) else cell for cell in cells)]
    numbers = [cell if isinstance(cell, Number) else Number(0) for cell in cells]
    details: dict[str, Sequence[object]] = {
        "low": [cell.interval and cell.interval[0] for cell in numbers],
        "high": [cell.interval and cell.interval[1] for cell in numbers],
        "std": [cell.deviation for cell in numbers],
        "p": [cell.p_value for cell in numbers],
        "comparable": [cell.comparable for cell in numbers],
    }
    for name, values in details.items():
        if set(values) - {None}:
            yield [f"{label}, {name}", *values]


def _lines(
    table: Table, text: Callable[[str], str], number: Callable[[Number], str]
) -> list[list[str]]:
    """The head and the rows in one format."""
    return [
        [number(cell) if isinstance(cell, Number) else text(cell or "–") for cell in line]
        for line in (table.columns, *table.rows)
    ]
