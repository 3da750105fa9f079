"""Captions that an unquoted comma has cut, in rows that still have no cell too many."""

from collections.abc import Collection, Iterator, Sequence

from syncap.corpora.cells import Row
from syncap.corpora.sheets import Sheet
from syncap.storage.text import content_suffix, read_text


def uncut_rows(sheet: Sheet, texts: Sequence[int], checked: Collection[int]) -> Iterator[Row]:
    """The sheet's rows, but `a,one, two` under `video,caption,notes` is refused.

    The space after the comma gives it away, unless the file has spaces after its separators too.
    `texts` are the columns of captions. In those of `checked`, half a caption is an error anyway.
    """
    exposed = [at for at in texts if at + 1 < len(sheet.header) and at + 1 not in checked]
    if not exposed or content_suffix(sheet.path) not in (".csv", ".txt"):
        yield from sheet.rows
        return
    lines = read_text(sheet.path).split("\n")
    sample = texts[0] or min(checked)  # A column with a separator before it, and no caption's.
    fault, spaced = None, False
    for number, cells in sheet.rows:
        line = lines[number - 1]
        spaced = spaced or bool(cells[sample] and f", {cells[sample]}" in line)
        for at in exposed:
            caption, rest = cells[at : at + 2]
            if not fault and _runs_on(caption, rest) and f"{caption}, {rest}" in line:
                fault = sheet.fault(
                    number,
                    f"a comma ends the caption '{caption:.60}', and '{rest:.60}' falls into the "
                    'next column. Put the whole caption in "quotes".',
                )
        yield number, cells
    if fault and not spaced:
        raise fault


def _runs_on(caption: str, rest: str) -> bool:
    """Whether two cells could be one sentence."""
    return caption[-1:] not in ("", ".", "!", "?") and any(map(str.isalpha, rest))
