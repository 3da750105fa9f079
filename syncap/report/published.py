"""The figures that the two papers print, and whether a run's can be compared with them."""

from collections.abc import Iterator
from typing import NamedTuple

from syncap.metrics.registry import METRICS
from syncap.report.systems import Scored, split_of
from syncap.storage.runs import RunRecord

Figures = dict[str, dict[str, float]]
"""Method → metric → value."""


def _figures(metrics: str, rows: dict[str, tuple[float, ...]]) -> Figures:
    return {name: dict(zip(metrics.split(), row, strict=False)) for name, row in rows.items()}


_SCVC = "ted cos log_ppl lsa self_cider bleu4 cider rouge_l meteor"
_CSS = "bleu4 meteor rouge_l cider"

SCVC = {
    "msrvtt": _figures(
        _SCVC,
        {
            "ExemplarOnly": (0.00, 0.5238, 4.92, 0.7437, 0.9737),
            "Seq2Seq": (15.91, 0.6949, 3.51, 0.0, 0.0, 37.20, 40.24, 58.64, 26.39),
            "Template": (4.88, 0.6595, 7.75, 0.5073, 0.7940, 0.86, 4.87, 23.81, 12.59),
            "GFN": (16.08, 0.6963, 3.86, 0.2194, 0.3225, 38.74, 43.90, 59.42, 27.11),
            "SCVC": (5.44, 0.6892, 5.64, 0.6150, 0.8814, 3.29, 11.45, 28.45, 15.33),
        },
    ),
    "activitynet": _figures(
        _SCVC,
        {
            "ExemplarOnly": (0.00, 0.5784, 4.91, 0.7431, 0.9741),
            "Seq2Seq": (20.12, 0.7317, 2.58, 0.0, 0.0, 3.36, 23.92, 20.44, 8.93),
            "Template": (2.97, 0.6945, 7.58, 0.5067, 0.7943, 0.11, 6.26, 10.15, 4.71),
            "GFN": (20.86, 0.7467, 2.80, 0.2553, 0.4241, 4.65, 32.87, 21.65, 10.24),
            "SCVC": (5.52, 0.7113, 6.61, 0.6973, 0.9365, 0.20, 8.18, 9.73, 4.50),
        },
    ),
}
"""Tables I, III and IV."""

REPLACEMENT = {
    "msrvtt": _figures(
        _SCVC,
        {
            "0.1": (4.28, 0.6535, 6.82),
            "0.3": (4.81, 0.6643, 6.65),
            "0.5": (4.72, 0.6724, 6.44),
            "0.7": (5.44, 0.6892, 5.64),
            "0.9": (6.14, 0.6878, 5.61),
        },
    )
}
"""SCVC's Table V."""

CSS = {
    "msrvtt": _figures(
        _CSS,
        {
            "SA": (32.3, 23.4),
            "S2VT": (35.2, 25.2),
            "Xu et al.": (36.6, 25.9),
            "MTLM": (40.8, 28.8, 60.2, 47.1),
            "WS": (41.4, 28.3, 61.1, 48.9),
            "v2t navigator": (40.8, 28.2, 60.9, 44.8),
            "Aalto": (39.8, 26.9, 59.8, 45.7),
            "VideoLAB": (39.1, 27.7, 60.6, 44.1),
            "LSTM-CSS": (42.3, 28.5, 61.2, 46.5),
        },
    )
}
"""LSTM-CSS's Table 1."""

CSS_ABLATIONS = {
    "msrvtt": _figures(
        _CSS,
        {
            "LSTM-CSS": (42.3, 28.5, 61.2, 46.5),
            "LSTM-SR": (38.1, 25.6, 59.0, 40.7),
            "LSTM-CSS-E-N": (40.4, 26.6, 59.8, 43.2),
            "LSTM-CSS-N": (41.1, 26.9, 60.2, 44.8),
            "LSTM-CSS-E": (42.0, 27.0, 60.2, 46.7),
        },
    )
}
"""LSTM-CSS's Table 2."""


class _Dataset(NamedTuple):
    label: str
    learnt: int
    """Training and validation clips together: ActivityNet's validation is carved from training."""
    test: int


DATASETS = {
    "msrvtt": _Dataset("MSR-VTT", 6513 + 497, 2990),
    "activitynet": _Dataset("ActivityNet Captions", 37_421, 17_505),
}
_DRAWS = 20
_SLACK = 0.01
_NEVER = {
    "ted": "the paper parses with CoreNLP, and its program averages only a part of the pairs",
    "log_ppl": "the paper does not say how its perplexity is computed",
}


def digits(figures: Figures, metric: str) -> int:
    """The decimals with which a paper prints a metric."""
    return max(len(str(row.get(metric, 0)).partition(".")[2]) for row in figures.values())


def obstacles(run: RunRecord, system: Scored, metric: str) -> Iterator[str]:
    """Why a system's score was not measured as the paper's was."""
    dataset, kept = DATASETS[run.settings["run"]["paper"]], run.dataset["kept"]
    coverage, label = system.result["coverage"], METRICS[metric].label
    learnt, test = kept.get("train", 0) + kept.get("val", 0), coverage["clips"]
    if run.synthetic:
        yield "This run's clips are synthetic."
    elif max(abs(learnt / dataset.learnt - 1), abs(test / dataset.test - 1)) > _SLACK:
        yield (
            f"This run learns from {learnt:,} clips and scores {test:,}; the paper has "
            f"{dataset.learnt:,} and {dataset.test:,}."
        )
    if split_of(run) != "test":
        yield "This run scores the validation clips."
    pooled = run.settings["dataset"]["exemplars"] and coverage["outputs"] == _DRAWS * test
    if system.imitates and not pooled:
        yield f"The paper gives each clip {_DRAWS} exemplars from a corpus of other sentences."
    if metric in _NEVER:
        yield f"{label}: {_NEVER[metric]}."
    if metric == "cos" and "vectors:glove.840b" not in system.result["signature"].lower():
        yield f"{label}: the paper's word vectors are glove.840B.300d."
