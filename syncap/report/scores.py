"""The tables of every system's scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from syncap.metrics.names import METRICS
from syncap.report.scored import Scored
from syncap.report.table import Number, Table

COCO = ("bleu4", "meteor", "rouge_l", "cider")
_INTERVALS = "In brackets: the 95% bootstrap interval over the test clips."
_CONTROLS = ("cos", "cos_shuffled", "cos_gain", "cider", "cider_shuffled", "cider_gain")
_QUALITIES = {"ted": "syntax", "cos": "meaning", "log_ppl": "fluency", "lsa": "diversity"}


def score(system: Scored, metric: str) -> Number | None:
    if (value := system.result["scores"].get(metric)) is None:
        return None
    return Number(value, METRICS[metric].digits, system.result["intervals"].get(metric))


def measured(systems: Sequence[Scored], metrics: Iterable[str]) -> list[str]:
    return [metric for metric in metrics if any(score(system, metric) for system in systems)]


def qualities(systems: Sequence[Scored], metrics: Iterable[str]) -> str:
    """For a title: what those of `metrics` that were measured tell, as in "syntax and meaning"."""
    named = [_QUALITIES[key] for key in measured(systems, metrics) if key in _QUALITIES]
    return " and ".join(", ".join(named).rsplit(", ", 1))


def score_tables(systems: Sequence[Scored]) -> list[Table]:
    def table(name: str, title: str, metrics: Iterable[str], *notes: str) -> Table:
        shown = measured(systems, metrics)
        rows = [[system.name, *(score(system, key) for key in shown)] for system in systems]
        columns = ["System", *(METRICS[key].heading for key in shown)]
        return Table(name, title, columns, rows, [*notes, _INTERVALS])

    own = [metric for metric in METRICS if metric == "cos" or metric not in COCO + _CONTROLS]
    notes = _grouped(systems, lambda system: system.result["notes"])
    signatures = _grouped(systems, lambda system: [system.result["signature"]])
    return [
        table(
            "scores",
            qualities(systems, own).capitalize(),
            own,
            "TED is the tree edit distance to the exemplar, and COS the cosine of mean word "
            "vectors to the references. LSA and Self-CIDEr measure how a clip's captions differ. "
            "Copied is the share of content words that the exemplar has too.",
            *(f"{owners}: {note}" for note, owners in notes.items()),
        ),
        table("coco", "The COCO metrics, in percent", COCO),
        table(
            "controls",
            "Controls: each clip given another clip's video",
            _CONTROLS,
            "A system that uses the video has a difference whose interval lies above 0.",
        ),
        Table(
            "signatures",
            "Signatures",
            ["Systems", "Signature"],
            [[owners, signature] for signature, owners in signatures.items()],
            ["A signature names what a score depends on. Read it before comparing two scores."],
        ),
    ]


def _grouped(systems: Sequence[Scored], texts: Callable[[Scored], list[str]]) -> dict[str, str]:
    """Each text, with the systems that have it."""
    owners = defaultdict(list)
    for system in systems:
        for text in texts(system):
            owners[text].append(system.name)
    return {
        text: "All systems" if len(names) == len(systems) > 1 else ", ".join(names)
        for text, names in owners.items()
    }
