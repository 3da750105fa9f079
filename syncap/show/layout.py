"""Values laid out for the terminal. Whatever a file holds is printed, never acted on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from syncap.errors import inert
from syncap.storage.artifacts import files_in

_LONGEST = 400
_MOST_FILES = 30
_NESTED = {"settings": "{}", "data": "digest of {}", "inputs": "input {}"}
_RENAMED = {"version": "syncap", "stage_version": "stage version"}


def cell(value: Any, style: str = "") -> Text:
    """Any value on one line, cut short if it is very long."""
    text = _spelt(value)
    return Text(inert(text[:_LONGEST]) + "…" * (len(text) > _LONGEST), style)


def titled(title: str, *body: RenderableType) -> RenderableType:
    """A section, with an empty line after it."""
    return Group(cell(title, "bold"), *body, Text())


def facts(pairs: Iterable[tuple[Any, Any]]) -> RenderableType:
    """A name and its value on each line."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(overflow="fold", max_width=40)
    grid.add_column(overflow="fold")
    for name, value in pairs:
        grid.add_row(cell(name, "dim"), cell(value))
    return grid


def columns(
    header: Sequence[str], rows: Iterable[Sequence[Any]], right: Sequence[str] = ()
) -> RenderableType:
    """A table whose cells fold. The columns named in `right` are aligned as numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(cell(name), overflow="fold", justify="right" if name in right else "left")
    for row in rows:
        table.add_row(*map(cell, row))
    return table


@dataclass(frozen=True)
class Records:
    """Rows as a table where that fits the terminal, and else one under another."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def __rich_console__(
        self, console: Console, options: ConsoleOptions
    ) -> Iterator[RenderableType]:
        table = columns(self.header, self.rows)
        roomy = options.update_width(options.max_width + 1)
        if console.measure(table, options=roomy).maximum <= options.max_width:
            yield table
            return
        for number, row in enumerate(self.rows):
            if number:
                yield Text()
            yield facts(zip(self.header, row, strict=True))


def files(folder: Path) -> RenderableType:
    """A folder's files, with their sizes."""
    sizes = {name: (folder / name).stat().st_size for name in files_in(folder)}
    listed = [(name, decimal(size)) for name, size in sizes.items()][:_MOST_FILES]
    rest = [cell(f"and {len(sizes) - len(listed):,} more")] if len(sizes) > len(listed) else []
    return titled(f"Files, {decimal(sum(sizes.values()))} in all", facts(listed), *rest)


def provenance(stamp: Mapping[str, Any]) -> RenderableType:
    """What a file's stamp says of its making."""
    if not stamp:
        return titled("Provenance", cell("None: the file has no stamp of syncap's."))
    pairs = []
    for key, value in stamp.items():
        if key in _NESTED:
            pairs += [(_NESTED[key].format(name), item) for name, item in value.items()]
        elif value not in ("", []):
            pairs.append((_RENAMED.get(key, key), value))
    return titled("Provenance", facts(pairs))


def _spelt(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_spelt(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = [_spelt(item) for item in value[:_LONGEST]]
        words = all(isinstance(item, str) and " " not in item for item in value[:_LONGEST])
        return "[" + (" " if words else ", ").join(items) + "]"
    return str(value)
