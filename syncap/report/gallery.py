"""The gallery's cases (SCVC's Figure 4): a seeded sample, and each system's worst outputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import pyarrow.compute as pc

from syncap.report.pictures import View, clip_views
from syncap.report.systems import Scored, method
from syncap.storage.digests import stable_number
from syncap.storage.runs import RunRecord
from syncap.storage.tables import stored_trees
from syncap.video.clip import Clip

SAMPLE = 12
_WORST = 24
"""The cases that the systems' worst outputs share, unless one each for TED and COS takes more."""
_WORST_FIRST = {"ted": "descending", "cos": "ascending"}

Draw = tuple[str, str]
"""A clip and an exemplar."""


class Output(NamedTuple):
    caption: str
    ted: float | None
    cos: float | None
    tree: str | None


@dataclass(frozen=True)
class Case:
    clip_id: str
    exemplar: str
    tree: str | None
    sampled: bool
    references: Sequence[str]
    view: View
    outputs: Mapping[str, Output]
    """By system. One that lost the clip is absent."""


def gallery(
    run: RunRecord,
    systems: Sequence[Scored],
    references: Mapping[str, Sequence[str]],
    footage: Mapping[str, Clip],
) -> list[Case]:
    if not systems:
        return []
    sample = _sample(systems[0])
    each = max(1, _WORST // (len(systems) * len(_WORST_FIRST)))
    draws = dict.fromkeys(chain(sample, *(_worst(system, each) for system in systems)))
    outputs = {system.name: _outputs(system, list(draws)) for system in systems}
    views = clip_views(run, footage, dict.fromkeys(clip_id for clip_id, _ in draws))
    parsed, exemplars = run.artifact("ParseExemplars"), [exemplar for _, exemplar in draws]
    trees = stored_trees(parsed / "exemplars.parquet", "text", exemplars) if parsed else {}
    return [
        Case(
            *draw,
            trees.get(draw[1]),
            draw in sample,
            references.get(draw[0], ()),
            views[draw[0]],
            {name: found[draw] for name, found in outputs.items() if draw in found},
        )
        for draw in draws
    ]


def leading(systems: Sequence[Scored]) -> str:
    """The system whose trees are shown at first: vlm, SCVC, a trained imitator, or the first."""

    def rank(system: Scored) -> tuple[bool, ...]:
        vlm = system.imitates and system.kind.startswith("Vlm")
        return not vlm, method(system) != "SCVC", not (system.imitates and system.training)

    return min(systems, key=rank).name if systems else ""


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


def _outputs(system: Scored, draws: Sequence[Draw]) -> dict[Draw, Output]:
    clips, exemplars = map(list, zip(*draws, strict=True))
    wanted = pc.field("clip_id").isin(clips) & pc.field("exemplar").isin(exemplars)
    rows = system.rows("clip_id", "exemplar", "caption", "ted", "cos").filter(wanted).to_pylist()
    captions, parsed = [row["caption"] or "" for row in rows], system.path("parse")
    trees = stored_trees(parsed / "outputs.parquet", "caption", captions) if parsed.is_dir() else {}
    return {
        (row["clip_id"], row["exemplar"]): Output(text, row["ted"], row["cos"], trees.get(text))
        for row, text in zip(rows, captions, strict=True)
    }
