"""The stages that decode videos: a task for each shard, and one that collects their rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import luigi

from syncap.captioning.folder import describe
from syncap.corpora.videos import frame_files
from syncap.errors import SyncapError
from syncap.progress import duration, log
from syncap.settings.load import Settings
from syncap.storage import artifacts
from syncap.storage.digests import digest, stable_number
from syncap.streams.extractor import Extract
from syncap.streams.registry import EXTRACTORS
from syncap.tasks import library
from syncap.tasks.fingerprint import Fetchable, Files, section
from syncap.tasks.ingest import DatasetStage
from syncap.tasks.stage import Experiment, ObjectParameter, Stage
from syncap.video.clip import PASSING_REASONS, Clip
from syncap.video.settings import INT8_RECIPE

MOST_SHARDS = 256
"""Luigi's scheduling is about quadratic in the number of tasks."""


class StreamStage(DatasetStage):
    """A stage that makes streams: by the run's settings, or as they were made for a `model`."""

    model: Any = luigi.Parameter(default="", description="A finished model's folder.")

    @cached_property
    def settings(self) -> Settings:
        own = self.experiment.settings
        return own.with_recipe(describe(Path(self.model)).recipe) if self.model else own


class Extraction(StreamStage):
    """Runs its section's extractor on the clips of some splits. Its shards change no result."""

    splits: Any = ()
    """Empty: all of them."""
    square_pixels: Any = True
    """Whether the shape of a video's pixels matters: not if frames are squashed to a fixed size."""

    def load(self) -> Extract:
        extractor: Any = EXTRACTORS[self.section]
        return extractor.load(self.options, self.device)

    def requires(self) -> dict[str, Stage]:
        return {shard.label: shard for shard in self.shards}

    @cached_property
    def inputs(self) -> dict[str, Stage]:
        return {}

    def data(self) -> dict[str, str | Files]:
        return {"clips": digest(self.keys)}

    def make(self, out: Path, work: Path) -> None:
        library.collect([shard.path for shard in self.shards], self.keys, out)
        self.dataset.require_coverage(out)

    @cached_property
    def keys(self) -> dict[str, str]:
        return {clip_id: clip.key for clip_id, clip in self.clips.items()}

    @cached_property
    def clips(self) -> dict[str, Clip]:
        if not self.settings.has_videos:
            raise SyncapError(
                f"{self.stage} needs [dataset] videos: ready-made features stand in only for their "
                "own streams. Name the videos, or leave out the systems that read anything else."
            )
        clips = zip(self.dataset.clips.items(), self.dataset.summary["splits"], strict=True)
        unused = "" if self.square_pixels else "-square"
        return {
            clip_id: clip if key == clip.key else replace(clip, key=key)
            for (clip_id, clip), split in clips
            if split in self.splits or not self.splits
            for key in [clip.key.removesuffix(unused)]
        }

    @cached_property
    def shards(self) -> list[Shard]:
        """A clip's shard follows from its file's bytes: new clips move no other, and all the
        segments of a file are decoded together."""
        size = self.settings.run.shard_size
        count = min(MOST_SHARDS, 1 << (max(len(self.keys) - 1, 0) // size).bit_length())
        groups: list[dict[str, Clip]] = [{} for _ in range(count)]
        for clip in self.clips.values():
            groups[stable_number(clip.key.partition("-")[0]) % count][clip.key] = clip
        return [
            Shard(self.experiment, self, number, count, tuple(map(clips.get, sorted(clips))))
            for number, clips in enumerate(groups, 1)
            if clips
        ]

    def try_again(self) -> bool:
        """Decode the clips lost to a passing fault. Say whether its artifact is now outdated."""
        if not (lost := _unread(self)) and self.complete():
            return False
        for shard in self.shards:
            keys = _unread(shard)
            unread = [clip.path for clip in shard.clips if clip.key in keys]
            if any(self.dataset.video_digests(unread)) or (lost and not shard.complete()):
                log.info("%s: trying again the clips that could not be read", shard)
                try:
                    shard.build(again=True)
                except SyncapError as error:  # They stay lost, and `max_missing` has allowed it.
                    log.warning("%s", error)
        held = (shard for shard in self.shards if lost and shard.complete())
        won = {key for s in held for key in {clip.key for clip in s.clips} - _unread(s)}
        return any(self.keys[clip_id] in won for clip_id in lost)


class Shard(Stage):
    """Some clips of an extraction, under their keys."""

    whole: Any = ObjectParameter()
    number: Any = luigi.IntParameter()
    count: Any = luigi.IntParameter()
    clips: Any = ObjectParameter()

    @property
    def stage(self) -> str:
        return self.whole.stage

    @property
    def version(self) -> int:  # type: ignore[override]
        return self.whole.version

    @property
    def label(self) -> str:
        return f"{self.number}/{self.count}"

    def depends_on(self) -> dict[str, Any]:
        return self.whole.depends_on()

    def data(self) -> dict[str, str | Files]:
        return {"footage": digest([clip.key for clip in self.clips])}

    def parts(self) -> Sequence[Fetchable]:
        return self.whole.parts()

    def make(self, out: Path, work: Path) -> None:
        older = self.intact(list(filter(self._overlaps, self.relatives())))
        library.write_shard(self.whole.load, self.clips, older, out)

    def sources(self) -> list[Path]:
        videos = {clip.path for clip in self.clips}
        frames = [file for path in videos if path.is_dir() for file in frame_files(path)]
        return [*super().sources(), *videos, *frames]

    def changes(self) -> list[str]:
        """A file that can't be read costs only its clips, which the next run tries again."""
        clips = self.clips
        found = zip(clips, self.whole.dataset.video_digests([c.path for c in clips]), strict=True)
        return super().changes() + [str(c.path) for c, now in found if not c.key.startswith(now)]

    def announce(self, seconds: float) -> None:
        left = sum(len(s.clips) for s in self.whole.shards if not s.complete()) / len(self.clips)
        eta = f", about {duration(left * seconds / self.experiment.workers.count)} left"
        log.info("%s: %s%s", self, duration(seconds), eta if left else "")

    def trigger_event(self, event: str, *args: Any, **kwargs: Any) -> None:
        """A stage's event handlers hear of its shards."""
        self.whole.trigger_event(event, *args, **kwargs)

    def _overlaps(self, relative: Path) -> bool:
        """Whether it is a shard, of any division of the clips, that can hold this one's rows."""
        number, _, count = artifacts.read_manifest(relative).get("label", "").partition("/")
        return bool(count) and (self.number - int(number)) % min(self.count, int(count)) == 0


def _unread(task: Stage) -> set[str]:
    """The clips that a finished task lost for a reason that may pass."""
    rejects = library.read_rejects(task.path) if task.complete() else []
    return {row.clip_id for row in rejects if row.reason in PASSING_REASONS}


class ExtractFrames(Extraction):
    """Frame features from a pretrained image network."""

    section = "frames"
    published = ("frames.h5",)

    @classmethod
    def asked_for(cls, experiment: Experiment, system: str) -> list[Stage]:
        if "frames" in experiment.settings.dataset.imported_streams():
            return ImportFeatures.asked_for(experiment, system)
        return super().asked_for(experiment, system)

    def depends_on(self) -> dict[str, Any]:
        int8 = self.options.precision == "int8"
        return super().depends_on() | ({"the int8 recipe": INT8_RECIPE} if int8 else {})

    @property
    def square_pixels(self) -> bool:
        return self.options.square_pixels


class ExtractFlow(Extraction):
    """TSN's snippets of warped optical flow."""

    section = "flow"
    square_pixels = False
    published = ("flow.h5", "rgb.h5")


class ExtractObjects(Extraction):
    """Detected objects and the features of their regions."""

    section = "objects"
    published = ("objects.h5", "regions.h5", "boxes.h5")

    def depends_on(self) -> dict[str, Any]:
        """The first release never masked, and its features serve where that is still wanted."""
        without = [] if self.options.mask_padding else ["mask_padding"]
        return section(self.section, self.options, without)

    @property
    def square_pixels(self) -> bool:
        return self.options.mask_padding


class ExtractImageTokens(Extraction):
    """The frames as the pretrained video-language model reads them."""

    section = "vlm"
    square_pixels = False
    splits = luigi.TupleParameter(description="They are dear, so only these splits' are made.")
    only_as_input = True


class ExtractStreams(Extraction):
    """The streams of any other extractor."""

    section = luigi.Parameter()
    only_as_input = True

    def depends_on(self) -> dict[str, Any]:
        return super().depends_on() | {"extractor": self.section}

    def names(self) -> dict[str, str]:
        return {f"{name}.h5": f"{name}.h5" for name in EXTRACTORS[self.section].streams}


class ImportFeatures(StreamStage):
    """Ready-made features, in place of a stream's extraction."""

    stream: Any = luigi.Parameter(default="frames")

    @classmethod
    def asked_for(cls, experiment: Experiment, system: str) -> list[Stage]:
        super().asked_for(experiment, system)
        if not (imported := experiment.settings.dataset.imported_streams()):
            raise SyncapError("There is no ImportFeatures step: [dataset] names no features.")
        return [experiment.task(cls, stream=stream) for stream in imported]

    @property
    def tag(self) -> str:
        return self.settings.dataset.imported_streams()[self.stream]

    def depends_on(self) -> dict[str, Any]:
        chosen = {"[dataset] feature_streams": f"{self.stream}:{self.tag}"} if self.tag else {}
        return {"[frames] count": self.settings.frames.count, **chosen}

    def data(self) -> dict[str, str | Files]:
        named = {"folder names": self.dataset.feature_folders} if self.tag else {}
        return {"features": self.dataset.features, "clips": digest(self.clip_ids), **named}

    def changes(self) -> list[str]:
        return super().changes() + self.dataset.changed_features()

    def names(self) -> dict[str, str]:
        return {f"{self.stream}.h5": f"{self.stream}.h5"}

    def make(self, out: Path, work: Path) -> None:
        paths, frames = self.settings.dataset.features, self.settings.frames
        library.import_features(paths, self.clip_ids, frames, out, self.stream, self.tag)
        self.dataset.require_coverage(out)

    @property
    def clip_ids(self) -> list[str]:
        return [row[0] for row in self.dataset.summary["clips"]]
