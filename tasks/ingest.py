"""What comes from outside: the dataset, and finished models.

Every other fingerprint rests on the ingested tables, and Luigi asks for a task's output before it
runs any task. So `RenderDemo` and `Ingest` are made when a stage first asks for its `dataset`.
"""

import json
import shutil
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import luigi

from syncap.captioning.folder import describe
from syncap.corpora.annotation_files import annotation_files
from syncap.corpora.coverage import require_coverage, require_splits
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.split_names import placement
from syncap.corpora.videos import frame_files, list_videos
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.storage.digests import digest
from syncap.tasks import library
from syncap.tasks.fingerprint import Files, section
from syncap.tasks.stage import Stage, require_intact
from syncap.video.clip import Clip
from syncap.vlm.card import SHIPPED

SUMMARY = "summary.json"


class RenderDemo(Stage):
    """Render the synthetic dataset."""

    only_as_input = True

    def make(self, out: Path, work: Path) -> None:
        log.info("Drawing the videos of the synthetic demo, once.")
        library.render_demo(out)


class Ingest(Stage):
    """Read the annotations into clip, caption and exemplar tables."""

    version = 4
    published = ("clips.parquet",)
    in_every_run = True

    def requires(self) -> dict[str, Stage]:
        return {"demo": self.clone(RenderDemo)} if self.settings.demo else {}

    @cached_property
    def inputs(self) -> dict[str, Stage]:
        return {}  # The demo counts by its files, as any dataset does.

    def depends_on(self) -> dict[str, Any]:
        paths = ("videos", "annotations", "exemplars", "features")
        return section("dataset", self.source, without=paths)

    def data(self) -> dict[str, str | Files]:
        source = self.source
        annotations = annotation_files(source.annotations)
        folders = placement(annotations), _folder_names(source.videos), self.feature_folders
        return {
            "annotations": Files(annotations, "annotations"),
            "folder names": digest(folders),  # They may name the splits, or the clips.
            "exemplars": Files(source.exemplars, "[dataset] exemplars"),
            "video names": digest(sorted(self.videos)),
            **({"features": self.features} if source.features else {}),
        }

    def changes(self) -> list[str]:
        moved = list_videos(self.source.videos) != self.videos
        return super().changes() + ["[dataset] videos"] * moved + self.changed_features()

    def make(self, out: Path, work: Path) -> None:
        corpus = library.ingest(self.source)
        for name in ("clips", "captions", "exemplars"):
            library.write_table(getattr(corpus, name), out / f"{name}.parquet")
        library.write_rejects(corpus.rejects, out)
        columns = corpus.clips.to_pydict()
        rows = zip(*(columns[name] for name in ("clip_id", "video", "start", "end")), strict=True)
        summary = {
            "clips": list(rows),
            "splits": columns["split"],
            "kept": {split: columns["split"].count(split) for split in corpus.totals},
            "totals": corpus.totals,
            "notes": corpus.notes,
            "content": {
                "captions": library.table_digest(corpus.captions),
                "exemplars": library.table_digest(corpus.exemplars),
                "splits": library.table_digest(corpus.clips.select(["clip_id", "split", "group"])),
            },
        }
        (out / SUMMARY).write_text(json.dumps(summary))

    @cached_property
    def source(self) -> DatasetSettings:
        """`[dataset]`, or the demo's files."""
        if not self.settings.demo:
            return self.settings.dataset
        demo = _made(self.clone(RenderDemo))
        return DatasetSettings(
            videos=(demo / "videos",),
            annotations=(demo / "captions.csv",),
            exemplars=(demo / "exemplars.txt",),
        )

    @cached_property
    def videos(self) -> dict[str, Path]:
        return list_videos(self.source.videos)

    @cached_property
    def features(self) -> Files:
        return Files(self._feature_files(), "[dataset] features")

    @cached_property
    def feature_folders(self) -> str:
        """A digest of which folder holds which of the features' files."""
        counts = Counter(file.parent for file in self.features.paths)
        return digest(_folder_names(counts), [*counts.values()])

    def changed_features(self) -> list[str]:
        """Whether files have come or gone since it was planned."""
        return [self.features.setting] * (self._feature_files() != self.features.paths)

    def _feature_files(self) -> list[Path]:
        paths = self.source.features
        return library.ImportedFeatures(paths).files() if paths else []

    @cached_property
    def summary(self) -> dict[str, Any]:
        """All that planning needs to know of the tables."""
        return json.loads((_made(self) / SUMMARY).read_bytes())

    def content(self, table: str) -> dict[str, str | Files]:
        """A table's digest, so that a stage depends only on the table that it reads."""
        return {table: self.summary["content"][table]}

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """Each clip id's footage, keyed by its file's bytes and its times. None without videos."""
        if not self.source.videos:
            return {}
        rows = self.summary["clips"]
        paths = [self.videos[video] for _, video, _, _ in rows]
        found = self.video_digests(paths)
        files = {value: path for value, path in zip(found, paths, strict=True) if value}
        marks = library.key_suffixes(files, self.experiment.cache / "headers.json")
        span = cache(lambda *times: digest(*times)[:8])
        return {
            clip_id: Clip(
                f"{value or digest(video)}-{span(*times)}{marks.get(value, '')}", path, *times
            )
            for (clip_id, video, *times), path, value in zip(rows, paths, found, strict=True)
        }

    def video_digests(self, paths: list[Path]) -> list[str]:
        """Of each file or folder of frames, or "" for a file that can't be read."""
        digests = self.experiment.digests
        return [
            found or (digest(digests.of(frame_files(path))) if path.is_dir() else "")
            for path, found in zip(paths, digests.of(paths), strict=True)
        ]

    @property
    def footage(self) -> dict[str, str]:
        """Each clip id's file and times, whichever way the file is decoded."""
        return {name: "-".join(clip.key.split("-")[:2]) for name, clip in self.clips.items()}

    def require_splits(self) -> None:
        require_splits(self.summary["kept"], self.summary["totals"])

    def require_coverage(self, stream: Path | None = None) -> None:
        """Hold the clips lost here, and by the stream in the folder `stream`, to `max_missing`."""
        lost = library.read_rejects(stream) if stream else []
        kept = {"": len(self.summary["clips"]) - len(lost)}
        try:
            require_coverage(kept, self.summary["totals"], self.settings.dataset.max_missing)
        except SyncapError as error:
            clips = [row for row in library.read_rejects(self.path) + lost if row.kind == "clip"]
            listed = (stream or self.experiment.folder) / library.REJECTS
            lines = [str(error), *library.count_by_reason(clips), f"{listed} lists each one."]
            raise SyncapError("\n".join(lines)) from None


def _folder_names(folders: Iterable[Path]) -> list[tuple[str, ...]]:
    return placement([folder / "x" for folder in folders])


def _made(task: Stage) -> Path:
    if not task.complete():
        task.run()
    require_intact([task], task.experiment.digests)
    return task.path


class DatasetStage(Stage):
    """A stage that reads the ingested dataset."""

    @cached_property
    def dataset(self) -> Ingest:
        return self.experiment.task(Ingest)


class ImportModel(Stage):
    """Take a user's model folder, or the shipped adapter, into the cache."""

    model: Any = luigi.Parameter(default=str(SHIPPED))
    only_as_input = True

    def data(self) -> dict[str, str | Files]:
        folder = Path(self.model)
        if folder == SHIPPED:
            files = sorted(set(SHIPPED.iterdir()) - {SHIPPED / "README.md"})
            return {"model": Files(files, "The shipped adapter")}
        return {"model": Files([describe(folder).folder], "The model")}

    def make(self, out: Path, work: Path) -> None:
        shutil.copytree(self.model, out, dirs_exist_ok=True)
