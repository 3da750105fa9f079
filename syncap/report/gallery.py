"""The gallery (SCVC's Figure 4): every output, packed for the page's script, and some pictures."""

import base64
import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from syncap.metrics.registry import METRICS, Metric
from syncap.report.pictures import View, clip_views
from syncap.report.scores import measured
from syncap.report.systems import Scored
from syncap.storage.digests import stable_number
from syncap.storage.runs import RunRecord
from syncap.storage.tables import stored_trees
from syncap.video.clip import Clip

SAMPLE = 12
_WORST = 24
"""The pictured clips that the systems' worst outputs share, or else one each for TED and COS."""
_WORST_FIRST = {"ted": "descending", "cos": "ascending"}
_METRICS = ("ted", "cos", "match", "cider")
_CASE = ["clip_id", "exemplar", "repeat"]

Draw = tuple[str, str]
"""A clip and an exemplar."""


@dataclass(frozen=True)
class Gallery:
    metrics: Mapping[str, Metric]
    views: Mapping[str, View]
    """The pictures of a seeded sample of clips, and of those with the worst outputs."""
    cases: str
    """Packed: the cases by column, those of the sample and the worst first."""
    trees: Mapping[str, str]
    """Packed, for each system: its captions' trees, which the page unpacks when it needs them."""


def gallery(
    run: RunRecord,
    systems: Sequence[Scored],
    references: Mapping[str, Sequence[str]],
    footage: Mapping[str, Clip],
) -> Gallery:
    each = max(1, _WORST // (len(systems) * len(_WORST_FIRST)))
    pictured = dict.fromkeys(chain(_sample(systems[0]), *(_worst(one, each) for one in systems)))
    metrics = {name: METRICS[name] for name in measured(systems, _METRICS)}
    rows = {seed: _rows(seed) for system in systems for seed in system.seeds}
    first = pd.MultiIndex.from_tuples([(*draw, 0) for draw in pictured], names=_CASE)
    cases = first.append([table.index for table in rows.values()]).unique()
    outputs, trees = [], {}
    for system, table in rows.items():
        table = table.reindex(cases, columns=["caption", *metrics])
        captions = _column(table["caption"])
        scores = {key: json.loads(table[key].round(3).to_json(orient="values")) for key in metrics}
        outputs.append({"name": system.name, "captions": captions, "scores": scores})
        parsed = system.path("parse") / "outputs.parquet"
        trees[system.name] = _packed(_trees(parsed, "caption", captions["texts"]))
    clips, exemplars = (_column(cases.get_level_values(key)) for key in _CASE[:2])
    folder = run.artifact("ParseExemplars")
    content = {
        "clips": clips,
        "references": [references.get(clip_id, []) for clip_id in clips["texts"]],
        "exemplars": exemplars,
        "trees": _trees(folder and folder / "exemplars.parquet", "text", exemplars["texts"]),
        "systems": outputs,
        "digits": {key: 0 if key == "ted" else metric.digits for key, metric in metrics.items()},
    }
    views = clip_views(run, footage, dict.fromkeys(clip_id for clip_id, _ in pictured))
    return Gallery(metrics, views, _packed(content), trees)


def leading(systems: Sequence[Scored]) -> str:
    """The system whose trees are shown at first: vlm, SCVC, a trained imitator, or the first."""

    def rank(system: Scored) -> tuple[bool, ...]:
        vlm = system.imitates and system.kind.startswith("Vlm")
        return not vlm, system.kind != "Scvc", not (system.imitates and system.training)

    return min(systems, key=rank).name


def _sample(system: Scored) -> list[Draw]:
    """Each clip's first draw, for the clips whose ids hash lowest."""
    rows = system.rows("clip_id", "exemplar")
    clips = sorted(rows["clip_id"].unique().to_pylist(), key=lambda c: stable_number("gallery", c))
    places = [pc.index(rows["clip_id"], clip_id).as_py() for clip_id in clips[:SAMPLE]]
    return [(row["clip_id"], row["exemplar"]) for row in rows.take(places).to_pylist()]


def _worst(system: Scored, count: int) -> Iterator[Draw]:
    """By each metric, the worst output of each of the worst clips."""
    rows = system.rows("clip_id", "exemplar", *_WORST_FIRST)
    for metric, order in _WORST_FIRST.items():
        ranked = rows.take(pc.select_k_unstable(rows, 64 * count, [(metric, order)]))
        worst: dict[str, str] = {}
        for row in ranked.to_pylist():
            if row[metric] is not None and (row[metric] or metric != "ted"):
                worst.setdefault(row["clip_id"], row["exemplar"])
        yield from islice(worst.items(), count)


def _rows(system: Scored) -> pd.DataFrame:
    """Its outputs by case. A clip may draw one exemplar several times."""
    table = system.rows("clip_id", "exemplar", "caption", *measured([system], _METRICS)).to_pandas()
    table["repeat"] = table.groupby(_CASE[:2]).cumcount()
    return table.fillna({"caption": ""}).set_index(_CASE)


def _column(texts: pd.Series | pd.Index) -> dict[str, list[Any]]:
    """The distinct texts, and each case's place among them, or -1."""
    places, distinct = texts.factorize()
    return {"texts": distinct.tolist(), "of": places.tolist()}


def _trees(path: Path | None, column: str, texts: list[str]) -> list[str | None]:
    found = stored_trees(path, column, texts) if path and path.exists() else {}
    return list(map(found.get, texts))


def _packed(content: Any) -> str:
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()
