"""The training curves, and the papers' figures, as numbers. The page's template draws them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from syncap.metrics.registry import ALIGNMENT_PRIOR, METRICS
from syncap.report.papers import without_sweep
from syncap.report.systems import Scored, departures, fairness, method, study

Point = tuple[float, float]

_MOST_POINTS = 200
_OPEN = 4
"""Training curves after so many are folded."""
_RING = "A ring marks the weights that were kept."
_SCVC_TERMS = (
    "syn is the loss on the parse, and sem that on the words. The next letters name the source of "
    "the meaning, then of the syntax: the video (v), the caption (c) or an exemplar (e)."
)
_PANELS = {
    "(a) Loss components": {"sentence_loss", "exemplar_loss"},
    "(b) Syntax encoding": {"characters", "word_replacement"},
    "(c) Decoding": {"cln", "semantics_first"},
}


@dataclass(frozen=True)
class Series:
    label: str
    points: Sequence[Point]
    radii: Sequence[float] = ()
    """One for each point makes it a scatter; none, a line."""
    chosen: Point | None = None
    """A point to ring."""


@dataclass(frozen=True)
class Axis:
    """Round ticks that span some values."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Sequence[float]) -> Axis:
        low, high = min(values), max(values)
        if high - low <= 1e-6 * max(abs(high), 1):
            low, high = low - 1, high + 1
        unit = 10 ** math.floor(math.log10((high - low) / 5))
        step = next(size * unit for size in (1, 2, 5, 10) if (high - low) / (size * unit) <= 5.001)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([number * step for number in range(first, last + 1)])

    def place(self, value: float, start: float, end: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 1)


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    series: Sequence[Series]

    @cached_property
    def axes(self) -> list[Axis]:
        points = [point for one in self.series for point in one.points]
        return [Axis.over(values) for values in zip(*points, strict=True)]

    @property
    def legend(self) -> list[str]:
        """The series' labels. A lone series needs one only if it names a system, in brackets."""
        labels = [one.label for one in self.series]
        return labels if len(labels) > 1 or labels[0].endswith(")") else []


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    charts: Sequence[Chart]
    notes: Sequence[str] = ()
    folded: bool = False


def charted(title: str, x_label: str, series: Sequence[Series]) -> list[Chart]:
    """A chart of the series that have points, or no chart."""
    drawn = [one for one in series if one.points]
    return [Chart(title, x_label, drawn)] if drawn else []


def thinned(points: Sequence[Point]) -> list[Point]:
    """A long line as the means of its stretches."""
    if len(points) <= _MOST_POINTS:
        return list(points)
    return [tuple(part.mean(0).tolist()) for part in np.array_split(points, _MOST_POINTS)]


def training_figures(systems: Sequence[Scored]) -> Iterator[Figure]:
    """One for each training, which systems that differ only in decoding share."""
    sharing: dict[str, list[Scored]] = {}
    for system in systems:
        if system.training and system.log:
            sharing.setdefault(system.training["fingerprint"], []).append(system)
    for number, group in enumerate(sharing.values()):
        log, charts = group[0].log, []
        terms = ["loss", *(key for key in log[0] if key.startswith("loss_"))]
        for phase in dict.fromkeys(row["phase"] for row in log):
            rows = [row for row in log if row["phase"] == phase]
            lines = [_line(key.removeprefix("loss_"), rows, key) for key in terms]
            lines = [line for line in lines if line.points]
            title = f"Training loss, {phase.replace('_', '-')}"
            charts += charted(title, "epoch", lines[1:] if len(lines) > 2 else lines[:1])
        for metric in ("ted", "cos") if group[0].imitates else ("cider", "cos"):
            line = _line(METRICS[metric].label, log, metric, ringed=True)
            charts += charted(f"Validation {METRICS[metric].heading}", "epoch", [line])
        title = ", ".join(system.name for system in group)
        notes = [_RING] * ("best" in log[0]) + [_SCVC_TERMS] * ("loss_syn_vc" in log[0])
        yield Figure(f"training-{group[0].name}", title, charts, notes, number >= _OPEN)


def scvc_figures(systems: Sequence[Scored]) -> Iterator[Figure]:
    for system in systems:
        if system.kind.startswith("Scvc") and not departures(system):
            yield Figure(
                f"scvc-figure-5-{system.name}",
                f"SCVC, Figure 5: distinct words of {system.name} against the exemplar's length",
                list(_word_counts(system)),
                [
                    "A dot's area grows with its number of captions; r is Pearson's.",
                    *[ALIGNMENT_PRIOR] * system.has_prior,
                ],
            )
    charts, shown = [], []
    for title, keys in _PANELS.items():
        group = without_sweep(study(systems, "Scvc", keys.issuperset))
        charts += charted(f"{title}: COS ↑", "10 / TED ↑", list(map(_trade_off, group)))
        shown += group
    if charts:
        note = f"Each dot is one validation during training; the top right is best. {_RING}"
        yield Figure("scvc-figure-6", "SCVC, Figure 6: ablations", charts, [note, *fairness(shown)])


def css_figures(systems: Sequence[Scored]) -> Iterator[Figure]:
    group = study(systems, "Css", lambda keys: keys == {"constraints"})
    group = [system for system in group if system.settings["constraints"] != "encoder"]
    lines = [
        _line(_label(system), [row for row in system.log if row["phase"] == "likelihood"], "loss")
        for system in group
    ]
    if any(map(departures, group)) and (charts := charted("Training loss", "epoch", lines)):
        title = "LSTM-CSS, Figure 5: training with and without the local constraints"
        yield Figure("css-figure-5", title, charts, fairness(group))


def _label(system: Scored) -> str:
    return f"{method(system)} ({system.name})"


def _line(label: str, log: Sequence[dict[str, Any]], key: str, ringed: bool = False) -> Series:
    rows = [row for row in log if row.get(key) is not None and math.isfinite(row[key])]
    chosen = next(((row["epoch"], row[key]) for row in rows if ringed and row["best"]), None)
    points = [(row["epoch"], row[key]) for row in rows]
    return Series(label, points if ringed else thinned(points), chosen=chosen)


def _trade_off(system: Scored) -> Series:
    rows = [row for row in system.log if row.get("ted")]
    points = [(10 / row["ted"], row["cos"]) for row in rows]
    chosen = next((point for point, row in zip(points, rows, strict=True) if row["best"]), None)
    return Series(_label(system), points, [3] * len(points), chosen)


def _word_counts(system: Scored) -> Iterator[Chart]:
    table = system.rows("exemplar_length", "nouns", "verbs")
    lengths, nouns, verbs = (column.to_numpy() for column in table.columns)
    for title, words in {"Nouns": nouns, "Verbs": verbs, "Nouns and verbs": nouns + verbs}.items():
        counts = np.zeros((lengths.max() + 1, words.max() + 1))
        np.add.at(counts, (lengths, words), 1)
        points = [(x, y) for x, y in np.argwhere(counts).tolist()]
        radii = (1 + 5 * np.sqrt(counts[counts > 0] / counts.max())).round(1).tolist()
        varied = np.ptp(lengths) and np.ptp(words)
        pearson = f", r = {np.corrcoef(lengths, words)[0, 1]:z.2f}" if varied else ""
        yield Chart(title + pearson, "words in the exemplar", [Series(title, points, radii)])
