"""The tables of every system's scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from syncap.metrics.registry import JUDGES, METRICS, PEOPLE
from syncap.report.systems import Scored
from syncap.report.table import Cell, Number, Table

Result = Mapping[str, Any]
"""A scores.json."""

COCO = ("bleu4", "meteor", "rouge_l", "cider")
_INTERVALS = "In brackets: the 95% bootstrap interval over the test clips."
_SHUFFLED = "Shuffled is the match of captions that were written for another clip's video."
_MARK = "People's captions, a sample of the test clips' references, are the mark to reach."
_CONTROLS = tuple(
    name + suffix for name in ("match", "cos", "cider") for suffix in ("", "_shuffled", "_gain")
)
_QUALITIES = {"ted": "syntax", "cos": "meaning", "log_ppl": "fluency", "lsa": "diversity"}


def score(system: Scored, metric: str) -> Number | None:
    return _number(system.result, metric)


def measured(systems: Sequence[Scored], metrics: Iterable[str]) -> list[str]:
    return [metric for metric in metrics if any(score(system, metric) for system in systems)]


def qualities(systems: Sequence[Scored], metrics: Iterable[str]) -> str:
    """For a title: what those of `metrics` that were measured tell, as in "syntax and meaning"."""
    named = [_QUALITIES[key] for key in measured(systems, metrics) if key in _QUALITIES]
    return " and ".join(", ".join(named).rsplit(", ", 1))


def seen_notes(systems: Sequence[Scored]) -> list[str]:
    """For any table that sets systems side by side: which were scored on fewer clips, and why."""
    return [
        f"{system.name} is scored on {coverage['clips']} of the {coverage['test_clips']} test "
        f"clips: it was trained on {coverage['seen_clips']}, which are left out."
        for system in systems
        if (coverage := system.result["coverage"])["seen_clips"]
    ]


def score_tables(systems: Sequence[Scored], people: Result | None) -> list[Table]:
    """`people` has a row in each table that shows one of its scores."""
    results = {system.name: system.result for system in systems}
    everyone = results | ({PEOPLE: people} if people else {})

    def table(name: str, title: str, metrics: Iterable[str], *notes: str) -> Table:
        shown = measured(systems, metrics)
        rows: list[list[Cell]] = [
            [owner, *(_number(result, key) for key in shown)]
            for owner, result in everyone.items()
            if owner in results or result["scores"].keys() & shown
        ]
        columns = ["System", *(METRICS[key].heading for key in shown)]
        return Table(name, title, columns, rows, [*notes, *seen_notes(systems), _INTERVALS])

    judged = measured(systems, JUDGES)
    judges = table(
        "judges",
        "Is it true of the clip, and does it make sense?",
        (*JUDGES, "match_shuffled"),
        *(METRICS[key].about for key in judged),
        *([_SHUFFLED] if "match" in judged else []),
        *([_MARK] if people else []),
    )
    own = [key for key in METRICS if key == "cos" or key not in (*JUDGES, *COCO, *_CONTROLS)]
    notes = _grouped(everyone, lambda result: result["notes"])
    signatures = _grouped(everyone, lambda result: [result["signature"]])
    return [
        *([judges] if judged else []),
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


def _number(result: Result, metric: str) -> Number | None:
    if (value := result["scores"].get(metric)) is None:
        return None
    return Number(value, METRICS[metric].digits, result["intervals"].get(metric))


def _grouped(results: Mapping[str, Result], texts: Callable[[Result], list[str]]) -> dict[str, str]:
    """Each text, with the systems that have it."""
    owners = defaultdict(list)
    for name, result in results.items():
        for text in texts(result):
            owners[text].append(name)
    systems = results.keys() - {PEOPLE}
    return {
        text: "All systems" if len(systems) > 1 and systems <= set(names) else ", ".join(names)
        for text, names in owners.items()
    }
