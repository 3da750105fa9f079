"""The two papers' tables, from whichever systems and ablations a run has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from syncap.metrics.registry import METRICS
from syncap.report import published
from syncap.report.scores import COCO, column, measured, notes_on, qualities
from syncap.report.systems import WITH_PRIOR, Scored, departures, fairness, method, study
from syncap.report.table import NOT_COMPARABLE, Cell, Number, Table
from syncap.setting import typed
from syncap.storage.runs import RunRecord

_MAIN = ("ted", "cos", "log_ppl")


@dataclass(frozen=True)
class _Comparison:
    """Some systems, each under its name in a paper, and what that paper prints by dataset."""

    run: RunRecord
    systems: Sequence[Scored]
    printed: Mapping[str, published.Figures]
    named: Callable[[Scored], str | None] = method
    heading: str = "Method"

    def table(self, name: str, title: str, metrics: Sequence[str], *notes: str) -> Table:
        dataset = self.run.settings["run"]["paper"]
        figures = self.printed.get(dataset, {})
        shown = measured(self.systems, metrics)
        columns = ["System", self.heading]
        for own in (METRICS[metric] for metric in shown):
            columns += [own.heading, f"{own.label}, paper"] if figures else [own.heading]
        ours = [(system, self.named(system)) for system in self.systems]
        lacking = figures.keys() - {label for _, label in ours}
        theirs = [(None, key) for key in figures if key in lacking and figures[key].keys() & shown]
        scores = {metric: column(self.systems, metric) for metric in shown}
        reasons: dict[str, None] = {}
        rows: list[list[Cell]] = []
        for system, label in (*ours, *theirs):
            row: list[Cell] = [system.name if system else None, label]
            rows.append(row)
            for metric in shown:
                row.append(scores[metric].get(system.name) if system else None)
                if (value := figures.get(label or "", {}).get(metric)) is not None:
                    found = list(published.obstacles(self.run, system or self.systems[0], metric))
                    reasons |= dict.fromkeys(found)
                    row.append(Number(value, published.digits(figures, metric), None, not found))
                elif figures:
                    row.append(None)
        if figures:
            notes += (
                f"The paper's figures are for {published.DATASETS[dataset].label}. One without a "
                "mark is comparable: the same number of clips, and the same measure.",
            )
        if reasons:
            notes += (" ".join([f"{NOT_COMPARABLE} Not comparable.", *reasons]),)
        return Table(name, title, columns, rows, [*notes_on(self.systems), *notes], metrics=shown)


def scvc_tables(run: RunRecord, systems: Sequence[Scored]) -> Iterator[Table]:
    main = [s for s in systems if (s.imitates or s.kind == "Seq2Seq") and not departures(s)]
    if any(system.imitates for system in main):
        compared = _Comparison(run, main, published.SCVC)
        notes = fairness([system for system in main if system.kind == "Scvc"])
        yield compared.table("scvc-1", f"SCVC, Table I: {qualities(main, _MAIN)}", _MAIN, *notes)
        if measured(main, ["lsa"]):
            yield compared.table("scvc-3", "SCVC, Table III: diversity", ("lsa", "self_cider"))
        yield compared.table(
            "scvc-4",
            "SCVC, Table IV: the conventional metrics, in percent",
            ("bleu4", "cider", "rouge_l", "meteor"),
            "Each of a clip's outputs is scored against the clip's references.",
        )
    if sweep := study(systems, "Scvc", lambda keys: keys == {"word_replacement"}):
        sweep.sort(key=lambda system: system.settings["word_replacement"])
        compared = _Comparison(run, sweep, published.REPLACEMENT, _probability, "Probability")
        title = "SCVC, Table V: the word replacement probability"
        yield compared.table("scvc-5", title, _MAIN, *fairness(sweep))
    if ablations := without_sweep(study(systems, "Scvc", bool)):
        title = "SCVC, the ablations of Figure 6"
        compared = _Comparison(run, ablations, {})
        yield compared.table("scvc-ablations", title, (*_MAIN, "copied"), *fairness(ablations))


def css_tables(run: RunRecord, systems: Sequence[Scored]) -> Iterator[Table]:
    plain = [system for system in systems if not system.imitates and not departures(system)]
    compared = _Comparison(run, plain, published.CSS, _css_name)
    if any(system.kind != "Seq2Seq" for system in plain):
        notes = [
            f"{system.name} reads {typed(system.settings['streams'])}; the paper's "
            f"{_css_name(system)} reads motion too."
            for system in plain
            if system.kind in ("Seq2Seq", "S2vt") and "motion" not in system.settings["streams"]
        ]
        title = "LSTM-CSS, Table 1: plain captioners, in percent"
        yield compared.table("css-1", title, COCO, *notes)
    if ablations := study(systems, "Css", bool):
        compared = replace(compared, systems=ablations, printed=published.CSS_ABLATIONS)
        title = "LSTM-CSS, Table 2: ablations, in percent"
        yield compared.table("css-2", title, COCO, *fairness(ablations))


def without_sweep(systems: Sequence[Scored]) -> list[Scored]:
    """A study less the systems that only Table V has, or none if no ablation is left."""

    def swept(system: Scored) -> bool:
        changed = departures(system)
        return changed.keys() == {"word_replacement"} and changed["word_replacement"] > 0

    kept = [system for system in systems if not swept(system)]
    return kept if any(map(departures, kept)) else []


def _probability(system: Scored) -> str:
    return f"{system.settings['word_replacement']:g}" + WITH_PRIOR * system.has_prior


def _css_name(system: Scored) -> str | None:
    return "SA" if system.kind == "Seq2Seq" else method(system)
