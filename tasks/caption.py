"""Captioning unlabelled videos: a task for each shard, and one that joins their rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from syncap.captioning.collection import Job, Runner
from syncap.captioning.files import quick_digest, video_state
from syncap.captioning.rows import storable
from syncap.captioning.shards import CAPTIONS, caption_shard, deliver, join_shards, read_versions
from syncap.corpora.videos import list_videos
from syncap.errors import SyncapError
from syncap.storage.artifacts import lock, read_manifest
from syncap.storage.digests import digest, stable_number
from syncap.storage.rejects import REJECTS, count_by_reason, read_rejects
from syncap.tasks.extract import MOST_SHARDS, Shard
from syncap.tasks.fingerprint import Fetchable, Files
from syncap.tasks.stage import Artifact, Stage
from syncap.video.clip import PASSING_REASONS, Clip


class CheckedArtifact(Artifact):
    """One that was found outdated when it was planned counts as absent until it is made again."""

    def __init__(self, path: Path, outdated: Callable[[], bool]) -> None:
        super().__init__(path)
        manifest = read_manifest(path)
        self._outdated = manifest if manifest and outdated() else None

    def exists(self) -> bool:
        return super().exists() and read_manifest(Path(self.path)) != self._outdated


class Captions(Stage):
    """Captions of `clips`. Planning can't read a whole collection, so the fingerprint holds only
    a sample of each video, and a finished artifact is checked against the videos themselves."""

    clips: Any

    def output(self) -> Artifact:
        return self._artifact

    @cached_property
    def _artifact(self) -> Artifact:
        return CheckedArtifact(self.path, self._is_outdated)

    def _is_outdated(self) -> bool:
        """Whether it lost a video to a passing fault, or one has been touched since.

        A touched video whose bytes are the same is read again, but not captioned.
        """
        if not self.intact([self.path]):  # The command says so.
            return False
        known = dict(read_versions(self.path))
        return any(reject.reason in PASSING_REASONS for reject in read_rejects(self.path)) or any(
            video_state(clip.path) != known[clip.key].state for clip in self.clips
        )


class CaptionVideos(Captions):
    """Caption the videos of `[caption]`, which need no annotations."""

    version = 2
    reads_dataset = False

    def requires(self) -> dict[str, Stage]:
        return {shard.label: shard for shard in self.shards}

    def depends_on(self) -> dict[str, Any]:
        weights = Files(self.job.spec.files(), "[caption] model")
        return self._identity | {"[caption] weights": weights}

    def parts(self) -> Sequence[Fetchable]:
        return self.job.spec.parts()

    def make(self, out: Path, work: Path) -> None:
        join_shards([shard.path for shard in self.shards], out)

    def conclude(self) -> None:
        folder = self.settings.caption.output or self.experiment.root / "captions"
        with lock(self.path):  # Each command on a cluster comes here at once.
            deliver(self.path, folder)
        if rejects := read_rejects(self.path):
            print(f"Lost:     listed in {folder / REJECTS}")
            print(*count_by_reason(rejects), sep="\n")
        print(f"Captions: {folder / CAPTIONS}")

    @cached_property
    def job(self) -> Job:
        return Job.of(self.settings.caption, self.settings.vlm, self.settings.system("vlm").system)

    @cached_property
    def runner(self) -> Runner:
        """The shards that run in one process share it, and so load the networks once."""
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

    @property
    def clips(self) -> Sequence[Clip]:
        return [clip for shard in self.shards for clip in shard.clips]

    @cached_property
    def _identity(self) -> dict[str, Any]:
        return {f"[caption] {name}": value for name, value in self.job.identity().items()}


class CaptionShard(Shard, Captions):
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
