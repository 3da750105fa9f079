"""Captions that an unquoted comma has cut, in rows that still have no cell too many."""

import re
from collections.abc import Collection, Iterator, Sequence

from syncap.corpora.delimited import Row
from syncap.corpora.sheets import Sheet
from syncap.storage.text import content_suffix, read_lines

_GAP = re.compile(r"(?<! ) *, +")


def uncut_rows(sheet: Sheet, texts: Sequence[int], checked: Collection[int]) -> Iterator[Row]:
    """The sheet's rows, but `a,one, two` under `video,caption,notes` is refused.

    The space after the comma gives it away, unless other rows plainly hold the like in that column.
    `texts` are the columns of captions. In those of `checked`, half a caption is an error anyway.
    """
    exposed = [at for at in texts if at + 1 < len(sheet.header) and at + 1 not in checked]
    if not exposed or content_suffix(sheet.path) not in (".csv", ".txt"):
        yield from sheet.rows
        return
    lines = read_lines(sheet.path)
    usual: set[tuple[int, str]] = set()
    doubts: dict[tuple[int, str], tuple[int, str, str]] = {}
    for number, cells in sheet.rows:
        for at in exposed:
            caption, rest = cells[at : at + 2]
            kind = at, rest if any(map(str.isalpha, rest)) else "a number"
            if caption and rest and _runs_on(lines[number - 1], caption, rest):
                doubts.setdefault(kind, (number, caption, rest))
            elif rest:
                usual.add(kind)
        yield number, cells
    for kind, (number, caption, rest) in doubts.items():
        if kind not in usual:
            raise sheet.fault(
                number,
                f"a comma ends the caption '{caption:.60}', and '{rest:.60}' falls into the next "
                'column. If they are one caption, put it in "quotes". If not, delete the space '
                "after that comma.",
            )


def _runs_on(line: str, caption: str, rest: str) -> bool:
    """Whether a space follows the comma between the two, and not the row's nearest separator."""
    if ", " not in line:
        return False
    for gap in _GAP.finditer(line):
        if line.endswith(caption, 0, gap.start()) and line.startswith(rest, gap.end()):
            before, after = line[: gap.start() - len(caption)], line[gap.end() + len(rest) :]
            padded = after.startswith(" ")  # A cell with a space on each side.
            return not (padded or (before.endswith(" ") if before else after.startswith(", ")))
    return False
