"""A table of the report, before it is given a format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

NOT_COMPARABLE = "†"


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
