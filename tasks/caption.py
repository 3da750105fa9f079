"""Captioning unlabelled videos: a task for each shard, and one that joins their rows."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syncap.captioning.files import quick_digest
from syncap.captioning.job import Job
from syncap.captioning.rows import storable
from syncap.captioning.shards import CAPTIONS, caption_shard, deliver, join_shards
from syncap.corpora.videos import list_videos
from syncap.errors import SyncapError
from syncap.storage.artifacts import read_manifest
from syncap.storage.digests import digest, stable_number
from syncap.storage.rejects import REJECTS, count_by_reason, read_rejects
from syncap.tasks.extract import MOST_SHARDS, Shard
from syncap.tasks.fingerprint import Fetchable, Files
from syncap.tasks.stage import Artifact, Stage
from syncap.video.clip import PASSING_REASONS, Clip

if TYPE_CHECKING:
    from syncap.captioning.collection import Runner


class RetriedArtifact(Artifact):
    """One that had lost a video to a passing fault when it was planned is made once more."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        rejects = read_rejects(path) if (path / REJECTS).exists() else []
        passing = any(reject.reason in PASSING_REASONS for reject in rejects)
        self._faulty = read_manifest(path) if passing else None

    def exists(self) -> bool:
        return super().exists() and read_manifest(Path(self.path)) != self._faulty


class Retried(Stage):
    def output(self) -> Artifact:
        return self._artifact

    @cached_property
    def _artifact(self) -> Artifact:
        return RetriedArtifact(self.path)


class CaptionVideos(Retried):
    """Caption the videos of `[caption]`, which need no annotations."""

    reads_dataset = False

    def requires(self) -> dict[str, Stage]:
        return {shard.label: shard for shard in self.shards}

    def depends_on(self) -> dict[str, Any]:
        weights = sorted(self.job.spec.folder.rglob("*.safetensors"))
        return self._identity | {"[caption] weights": Files(weights, "[caption] model")}

    def parts(self) -> Sequence[Fetchable]:
        return self.job.spec.parts()

    def make(self, out: Path, work: Path) -> None:
        join_shards([shard.path for shard in self.shards], out)

    def conclude(self) -> None:
        folder = self.settings.caption.output or self.experiment.root / "captions"
        deliver(self.path, folder)
        if rejects := read_rejects(self.path):
            print(f"Lost:     listed in {folder / REJECTS}")
            print(*count_by_reason(rejects), sep="\n")
        print(f"Captions: {folder / CAPTIONS}")

    @cached_property
    def job(self) -> Job:
        return Job.of(self.settings.caption, self.settings.vlm.model)

    @cached_property
    def runner(self) -> Runner:
        """The shards that run in one process share it, and so load the networks once."""
        from syncap.captioning.collection import Runner

        return Runner(self.job, self.device)

    @cached_property
    def shards(self) -> list[CaptionShard]:
        """A video's shard follows from its name, so new videos move no other."""
        settings = self.settings.caption
        if not (videos := list_videos(settings.videos)):
            raise SyncapError("There is no video to caption. Name a folder in [caption] videos.")
        count = min(MOST_SHARDS, 1 << ((len(videos) - 1) // settings.shard_size).bit_length())
        groups: list[list[Clip]] = [[] for _ in range(count)]
        for name, path in zip(map(storable, videos), videos.values(), strict=True):
            groups[stable_number(name) % count].append(Clip(name, path))
        return [
            CaptionShard(self.experiment, self, number, count, tuple(clips))
            for number, clips in enumerate(groups, 1)
            if clips
        ]

    @cached_property
    def _identity(self) -> dict[str, Any]:
        return {f"[caption] {name}": value for name, value in self.job.identity().items()}


class CaptionShard(Retried, Shard):
    """Some of the videos, under their names."""

    def data(self) -> dict[str, str | Files]:
        return {"A video": digest([(clip.key, quick_digest(clip.path)) for clip in self.clips])}

    def make(self, out: Path, work: Path) -> None:
        videos = {clip.key: clip.path for clip in self.clips}
        older = self.intact(list(filter(self._overlaps, self.relatives())))
        caption_shard(self.whole.runner, videos, older, work, out)

    def changes(self) -> list[str]:
        """`data` tells, with no need to read the whole of each file."""
        return Stage.changes(self)
