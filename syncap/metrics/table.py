"""Scores as tables show them: over several seeds, and in the terminal."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from syncap.metrics.registry import ASPECTS, JUDGES, METRICS, SIGNIFICANCE

_SHOWN = ChainMap(ASPECTS, METRICS)
DEVIATIONS = "After ±: the standard deviation over the training seeds, whose mean is shown."


def over_seeds(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One result from each seed's scores.json. Of several, it has `deviations` for intervals."""
    first, *others = results
    if not others:
        return first
    shared = [name for name in first["scores"] if all(name in one["scores"] for one in others)]
    values = {name: [one["scores"][name] for one in results] for name in shared}
    return first | {
        "scores": {name: fmean(values[name]) for name in shared},
        "deviations": {name: stdev(values[name]) for name in shared},
        "intervals": {},
        "signature": f"{first['signature']}|seeds:{len(results)}",
        "notes": list(dict.fromkeys(note for one in results for note in one["notes"])),
    }


def owners_of(
    systems: Mapping[str, Any], texts: Callable[[Any], list[str]]
) -> dict[str, list[str]]:
    """Each of the texts in some systems' results, with the systems that have it."""
    owners = defaultdict(list)
    for name, result in systems.items():
        for text in filter(None, texts(result)):
            owners[text].append(name)
    return owners


def score_table(systems: Mapping[str, Mapping[str, Any]]) -> RenderableType:
    """A column for each system, from its scores.json, with the notes and signatures beneath."""
    lines = [Text("In brackets: the 95% bootstrap interval.", "dim")]
    lines = lines if any(result.get("intervals") for result in systems.values()) else []
    lines += [
        Text(METRICS[name].about, "dim")
        for name in JUDGES
        if any(name in result["scores"] for result in systems.values())
    ]
    if any("deviations" in result for result in systems.values()):
        lines.insert(0, Text(DEVIATIONS, "dim"))
    remarks = owners_of(systems, lambda one: [*one.get("notes", ()), one.get("signature")])
    for remark, owners in remarks.items():
        prefix = "" if len(owners) == len(systems) else f"{', '.join(owners)}: "
        lines.append(Text(prefix + remark, "dim"))
    return Group(_Columns(systems), *lines)


class _Columns:
    """As many tables, one under another, as it takes to fit the terminal with no number cut."""

    def __init__(self, systems: Mapping[str, Mapping[str, Any]]) -> None:
        names = [name for name in _SHOWN if any(name in one["scores"] for one in systems.values())]
        self.labels = [Text(_SHOWN[name].heading) for name in names]
        self.columns = [
            [Text(system), *(_cell(name, result) for name in names)]
            for system, result in systems.items()
        ]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Table]:
        room = options.max_width - max(map(len, self.labels), default=0) - 2
        widest = max((len(cell) for column in self.columns for cell in column), default=0) + 3
        step = max(room // widest, 1)
        for start in range(0, len(self.columns), step):
            columns = self.columns[start : start + step]
            table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
            for header, *_ in columns:
                table.add_column(header, overflow="fold")
            for row, label in enumerate(self.labels, 1):
                table.add_row(label, *(column[row] for column in columns))
            yield table


def _cell(name: str, result: Mapping[str, Any]) -> Text:
    if name not in result["scores"]:
        return Text("–", "dim")
    form = f"z.{_SHOWN[name].digits}f"
    cell = Text(f"{result['scores'][name]:{form}}".rjust(6))
    if (deviation := result.get("deviations", {}).get(name)) is not None:
        cell.append(f" ± {deviation:{form}}", "dim")
    if interval := result.get("intervals", {}).get(name):
        cell.append(f" [{interval[0]:{form}}, {interval[1]:{form}}]", "dim")
    if (p_value := result.get("p_values", {}).get(name)) is not None:
        cell.append(f" p={p_value:.3f}", "bold" if p_value < SIGNIFICANCE else "dim")
    return cell
