"""Reading the annotations and looking at the files, which every fingerprint depends on.

Luigi asks for a task's output before it runs any task, so `RenderDemo` and `Ingest` are made
here, while planning. Both are cached, and a plan with nothing new reads only a small summary.
"""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from syncap.corpora.layouts import annotation_files
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.split_names import placement
from syncap.corpora.videos import list_videos
from syncap.plan.artifacts import Builder, build, require_whole
from syncap.plan.identity import content, identity
from syncap.plan.step import Step
from syncap.storage.digest_cache import DigestCache
from syncap.storage.digests import digest
from syncap.video.clip import Clip

SUMMARY = "summary.json"
_PATHS = ("videos", "annotations", "exemplars", "features")


@dataclass(frozen=True)
class Survey:
    """The ingested dataset, as far as the plan needs to know it."""

    steps: tuple[Step, ...]
    """`RenderDemo`, if the dataset is the demo, and then `Ingest`."""
    dataset: DatasetSettings
    videos: dict[str, Path]
    summary: dict[str, Any]
    digests: DigestCache

    @property
    def ingest(self) -> Step:
        return self.steps[-1]

    def content(self, *tables: str) -> dict[str, str]:
        """Digests of ingested tables, so that a step depends only on those that it reads."""
        return {name: self.summary["content"][name] for name in tables}

    def of_splits(self, splits: tuple[str, ...]) -> Survey:
        """The same, with only some splits' clips."""
        wanted = [split in splits for split in self.summary["splits"]]
        kept = {key: list(compress(self.summary[key], wanted)) for key in ("clips", "splits")}
        return replace(self, summary=self.summary | kept)

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """Each clip id's footage, keyed by its file's bytes and its times."""
        rows = self.summary["clips"]
        paths = [self.videos[video] for _, video, _, _ in rows]
        return {
            clip_id: Clip(f"{found or digest(video)}-{digest(start, end)[:8]}", path, start, end)
            for (clip_id, video, start, end), path, found in zip(
                rows, paths, self.digests.of(paths), strict=True
            )
        }

    @property
    def footage(self) -> dict[str, str]:
        """Each clip id's key. There are none without videos."""
        clips = self.clips if self.dataset.videos else {}
        return {clip_id: clip.key for clip_id, clip in clips.items()}


def survey(dataset: DatasetSettings | None, cache: Path, digests: DigestCache) -> Survey:
    """Ingest `dataset`, or the demo if there is none, unless the cache already holds it."""
    steps = []
    if dataset is None:
        steps.append(_made(Step(cache, "RenderDemo"), _render, digests))
        dataset = DatasetSettings(
            videos=(steps[0].path / "videos",),
            annotations=(steps[0].path / "captions.csv",),
            exemplars=(steps[0].path / "exemplars.txt",),
            draws=2,  # A caption of `vlm` takes most of a second on a CPU.
        )
    videos = list_videos(dataset.videos)
    annotations = annotation_files(dataset.annotations)
    folders = placement(annotations), placement([path / "x" for path in dataset.videos])
    data = {
        "annotations": content(annotations, digests, "annotations"),
        "folder names": digest(folders),  # They may name the splits.
        "exemplars": content(dataset.exemplars, digests, "[dataset] exemplars"),
        "video names": digest(sorted(videos)),
    }
    if dataset.features:
        data["features"] = content(_imported(dataset).files(), digests, "[dataset] features")
    settings = identity("dataset", dataset, digests, without=_PATHS)
    step = Step(cache, "Ingest", settings=settings, data=data)
    steps.append(_made(step, lambda out, _: _ingest(dataset, out), digests))
    summary = json.loads((step.path / SUMMARY).read_bytes())
    return Survey(tuple(steps), dataset, videos, summary, digests)


def _made(step: Step, builder: Builder, digests: DigestCache) -> Step:
    if not step.done():
        build(step, builder)
    require_whole([step], digests)
    return step


def _render(out: Path, work: Path) -> None:
    from syncap.demo.render import render_demo

    render_demo(out)


def _imported(dataset: DatasetSettings) -> Any:
    from syncap.video.imported import ImportedFeatures

    return ImportedFeatures(dataset.features)


def _ingest(dataset: DatasetSettings, out: Path) -> None:
    from syncap.corpora.ingest import ingest
    from syncap.storage.rejects import write_rejects
    from syncap.storage.tables import table_digest, write_table

    corpus = ingest(dataset)
    tables = {"clips": corpus.clips, "captions": corpus.captions, "exemplars": corpus.exemplars}
    for name, table in tables.items():
        write_table(table, out / f"{name}.parquet")
    write_rejects(corpus.rejects, out)
    columns = corpus.clips.to_pydict()
    summary = {
        "clips": list(
            zip(*(columns[name] for name in ("clip_id", "video", "start", "end")), strict=True)
        ),
        "splits": columns["split"],
        "kept": {split: columns["split"].count(split) for split in corpus.totals},
        "totals": corpus.totals,
        "notes": corpus.notes,
        "content": {
            "captions": table_digest(corpus.captions),
            "exemplars": table_digest(corpus.exemplars),
            "splits": table_digest(corpus.clips.select(["clip_id", "split", "group"])),
        },
    }
    (out / SUMMARY).write_text(json.dumps(summary))
