"""The tables of every system's scores, and the answers that they give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from syncap.metrics.bootstrap import Estimate
from syncap.metrics.registry import ALIGNMENT_PRIOR, JUDGES, METRICS, PEOPLE, SIGNIFICANCE, Metric
from syncap.metrics.table import owners_of
from syncap.report.systems import Scored, split_of
from syncap.report.table import SURE, Cell, Number, Table

Result = Mapping[str, Any]
"""A scores.json."""

COCO = ("bleu4", "meteor", "rouge_l", "cider")
_ALL_COCO = ("bleu1", "bleu2", "bleu3", *COCO)
_CONTROLS = tuple(
    name + suffix for name in ("match", "cos", "cider") for suffix in ("", "_shuffled", "_gain")
)
_QUALITIES = {"ted": "syntax", "cos": "meaning", "log_ppl": "fluency", "lsa": "diversity"}
_MARK = "People's captions, a sample of the references, are the mark to reach."
_OPEN_PAIRS = 6
"""With more, the table of differences is folded."""


class Answer(NamedTuple):
    """Which system is best at one thing, or else why that is not known."""

    quality: str
    verdict: str
    metric: Metric | None = None
    best: str = ""
    score: Number | None = None
    sure: bool = False


def answers(systems: Sequence[Scored]) -> list[Answer]:
    imitation = any(system.imitates for system in _rivals(systems))
    questions = {
        "form": (["ted"] * imitation, "No system here writes in an exemplar's form."),
        "meaning": (["match", "cos" if imitation else "cider"], "Not measured."),
        "sense": (["sense", "log_ppl"], "Not measured: set [metrics] fluency_sample above 0."),
    }
    return [
        _answer(quality, systems, found[0])
        if (found := measured(_rivals(systems), metrics))
        else Answer(quality, lack)
        for quality, (metrics, lack) in questions.items()
    ]


def _answer(quality: str, systems: Sequence[Scored], metric: str) -> Answer:
    best, *others = _ranked(systems, metric)
    answer = Answer(quality, "", METRICS[metric], best.name, _number(best.result, metric))
    if not others:
        return answer._replace(verdict="There is no other system to compare it with.")
    leads = {other.name: _lead(best, other, metric) for other in others}
    close = [name for name, lead in leads.items() if not (lead and lead.sure and lead.value > 0)]
    verdict = f"Not surely ahead of {_listed(close)}." if close else "Surely ahead of all others."
    lead, form = leads[others[0].name], f"z.{METRICS[metric].digits}f"
    if lead and lead.interval:
        low, high = lead.interval
        verdict += (
            f" It leads {others[0].name} by {lead.value:{form}} "
            f"(95% interval {low:{form}} to {high:{form}}, p = {lead.p_value:.3f})."
        )
    return answer._replace(verdict=verdict, sure=not close)


def column(systems: Sequence[Scored], metric: str) -> dict[str, Number]:
    """The systems' scores by name, with the best marked and the others tested against it."""
    cells = {one.name: number for one in systems if (number := _number(one.result, metric))}
    if not METRICS[metric].better or len(ranked := _ranked(systems, metric)) < 2:
        return cells
    for system in ranked:
        cell, lead = cells[system.name], _lead(ranked[0], system, metric)
        p_value = lead.p_value if lead and lead.value >= 0 else None
        best = cell.value == cells[ranked[0].name].value
        cells[system.name] = cell._replace(best=best, p_value=p_value)
    return cells


def measured(systems: Sequence[Scored], metrics: Iterable[str]) -> list[str]:
    return [key for key in metrics if any(key in system.result["scores"] for system in systems)]


def qualities(systems: Sequence[Scored], metrics: Iterable[str]) -> str:
    """For a title: what those of `metrics` that were measured tell, as in "syntax and meaning"."""
    return _listed([_QUALITIES[key] for key in measured(systems, metrics) if key in _QUALITIES])


def notes_on(systems: Sequence[Scored]) -> list[str]:
    """For any table of scores: which systems are no equal rivals."""
    notes = []
    for system in systems:
        if system.is_control:
            notes.append(f"{system.name} is a control that repeats the exemplar. It is not ranked.")
        if (coverage := system.result["coverage"])["seen_clips"]:
            notes.append(
                f"{system.name} is scored on {coverage['clips']} of the {coverage['test_clips']} "
                f"{split_of(system.run)} clips: it was trained on {coverage['seen_clips']}, "
                "which are left out."
            )
    return notes


def score_tables(systems: Sequence[Scored], people: Result | None) -> Iterator[Table]:
    """`people` has a row in each table that shows one of its scores."""

    def table(name: str, title: str, metrics: Iterable[str], *notes: str) -> Table:
        shown = measured(systems, metrics)
        cells = [column(systems, key) for key in shown]
        rows: list[list[Cell]] = [[s.name, *(one.get(s.name) for one in cells)] for s in systems]
        if people and people["scores"].keys() & shown:
            rows.append([PEOPLE, *(_number(people, key) for key in shown)])
        columns = ["System", *(METRICS[key].heading for key in shown)]
        return Table(name, title, columns, rows, [*notes_on(systems), *notes], metrics=shown)

    everyone = {one.name: one.result for one in systems} | ({PEOPLE: people} if people else {})
    if measured(systems, JUDGES):
        title = "Is it true of the clip, and does it make sense?"
        yield table("judges", title, (*JUDGES, "match_shuffled"), *[_MARK] * bool(people))
    own = [key for key in METRICS if key == "cos" or key not in (*JUDGES, *_ALL_COCO, *_CONTROLS)]
    notes = [
        ("All systems" if 1 < len(systems) == len({*owners} - {PEOPLE}) else ", ".join(owners))
        + f": {note}"
        for note, owners in owners_of(everyone, lambda result: result["notes"]).items()
        if note != ALIGNMENT_PRIOR
    ]
    yield table("scores", qualities(systems, own).capitalize(), own, *notes)
    yield table("coco", "The COCO metrics, in percent", _ALL_COCO)
    if len(systems) > 1:
        yield _differences(systems)
    yield table("controls", "Controls: each clip given another clip's video", _CONTROLS)
    signatures = owners_of(everyone, lambda result: [result["signature"]])
    yield Table(
        "signatures",
        "Signatures",
        ["Systems", "Signature"],
        [[", ".join(owners), signature] for signature, owners in signatures.items()],
        ["A signature names what a score depends on. Read it before comparing two scores."],
        folded=True,
    )


def _differences(systems: Sequence[Scored]) -> Table:
    shown = measured(systems, (*JUDGES, "ted", "cos", "log_ppl", *COCO))

    def cell(difference: Estimate | None, digits: int) -> Cell:
        if difference is None:
            return None
        return Number(difference.value, digits, difference.interval, p_value=difference.p_value)

    rows: list[list[Cell]] = [
        [a.name, b.name, *(cell(a.versus[b.name].get(key), METRICS[key].digits) for key in shown)]
        for a, b in combinations(systems, 2)
    ]
    note = (
        f"The first system's score less the second's, on the clips that both have. {SURE} The "
        f"difference is sure (paired bootstrap, p < {SIGNIFICANCE}, not corrected for the number "
        "of tests). Where a system has several seeds, their spread counts too."
    )
    columns = ["First", "Second", *(METRICS[key].heading for key in shown)]
    title, folded = "Differences, pair by pair", len(rows) > _OPEN_PAIRS
    return Table("differences", title, columns, rows, [note], folded=folded, metrics=shown)


def _rivals(systems: Sequence[Scored]) -> list[Scored]:
    return [system for system in systems if not system.is_control]


def _ranked(systems: Sequence[Scored], metric: str) -> list[Scored]:
    """The rivals that have the score, the best first."""
    scored = [system for system in _rivals(systems) if metric in system.result["scores"]]
    higher = METRICS[metric].better == "higher"
    return sorted(scored, key=lambda system: system.result["scores"][metric], reverse=higher)


def _lead(best: Scored, other: Scored, metric: str) -> Estimate | None:
    """The paired difference, above 0 where `best` is the better."""
    first, second = (best, other) if METRICS[metric].better == "higher" else (other, best)
    return first.versus.get(second.name, {}).get(metric)


def _number(result: Result, metric: str) -> Number | None:
    if (value := result["scores"].get(metric)) is None:
        return None
    interval, deviation = (result.get(key, {}).get(metric) for key in ("intervals", "deviations"))
    return Number(value, METRICS[metric].digits, interval, deviation=deviation)


def _listed(words: Sequence[str]) -> str:
    return " and ".join(", ".join(words).rsplit(", ", 1))
