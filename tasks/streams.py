"""The stages that make streams from other streams, and the task that makes each stream."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from syncap.storage.artifacts import read_manifest
from syncap.storage.digests import digest
from syncap.streams.registry import EXTRACTORS, extractor_of, trained_extractors_for
from syncap.tasks import extract, library
from syncap.tasks.extract import StreamStage
from syncap.tasks.fingerprint import Files
from syncap.tasks.ingest import DatasetStage, ImportModel
from syncap.tasks.parse import ParseCaptions
from syncap.tasks.stage import Stage

_CONTENT_KEY = "content.key"


class MineRoles(DatasetStage):
    """Subject, predicate and object of each caption, and each clip's motion classes."""

    section = "roles"
    published = ("roles.parquet", "motions.parquet")

    def requires(self) -> dict[str, Stage]:
        return {"captions": self.clone(ParseCaptions)}

    def make(self, out: Path, work: Path) -> None:
        library.mine_roles(self.table("captions"), self.options, out)


class TrainMotion(StreamStage):
    """Fine-tune TSN. An edited caption retrains it only if a mined label has changed."""

    section = "motion"

    def requires(self) -> dict[str, Stage]:
        return {"roles": self.clone(MineRoles), **streams(self, ["flow"])}

    def check(self) -> None:
        self.dataset.require_splits()

    def make(self, out: Path, work: Path) -> None:
        labels, flow = self.given("roles", "motions.parquet"), self.given("flow")
        key = digest(library.table_digest(library.read_table(labels)), flow.name)
        if not _copied(self, key, out):
            library.train_motion(labels, flow, self.options, self.device, work, out, self.curves)


class ExtractMotion(StreamStage):
    """TSN's features and its consensus M for every clip."""

    published = ("motion.h5", "actions.h5")

    def requires(self) -> dict[str, Stage]:
        return {"tsn": weights(self, "motion"), **streams(self, ["flow"])}

    def make(self, out: Path, work: Path) -> None:
        files = read_manifest(self.given("tsn"))["files"]
        tsn = {name: value for name, value in files.items() if name.startswith("tsn/")}
        flow = self.given("flow")
        if not _copied(self, digest(tsn, flow.name), out):
            library.extract_motion(self.given("tsn", "tsn"), flow, self.device, out)


class TrainCrf(StreamStage):
    """Fit the CRF and predict each clip's triple."""

    section = "roles"
    published = ("triples.parquet",)

    def requires(self) -> dict[str, Stage]:
        return {"roles": self.clone(MineRoles), **streams(self, _CRF.reads)}

    def data(self) -> dict[str, str | Files]:
        return self.dataset.content("splits")

    def check(self) -> None:
        self.dataset.require_splits()

    def make(self, out: Path, work: Path) -> None:
        clips, read = self.dataset.path / "clips.parquet", stream_files(self, _CRF.reads)
        library.train_crf(self.given("roles"), read, clips, self.options, self.device, out)


class PredictTriples(StreamStage):
    """Each clip's triple under the CRF of a finished model."""

    only_as_input = True

    def requires(self) -> dict[str, Stage]:
        return {"crf": weights(self, "roles"), **streams(self, _CRF.reads)}

    def make(self, out: Path, work: Path) -> None:
        library.predict_triples(self.given("crf", "crf"), stream_files(self, _CRF.reads), out)


_CRF = trained_extractors_for(EXTRACTORS["roles"].streams)["roles"]
_TRAINED_BY: dict[str, type[Stage]] = {"motion": TrainMotion, "roles": TrainCrf}


def streams(
    task: StreamStage, names: Iterable[str], splits: Sequence[str] = ()
) -> dict[str, Stage]:
    """The tasks that make some streams for `task`, of the clips of any `splits` at least."""
    imported = task.settings.dataset.imported_streams()
    stages: dict[str, type[Stage]] = {
        "frames": extract.ExtractFrames,
        "flow": extract.ExtractFlow,
        "objects": extract.ExtractObjects,
        "vlm": extract.ExtractImageTokens,
        "motion": ExtractMotion,
        "roles": PredictTriples if task.model else TrainCrf,
    }

    def maker(stream: str) -> Stage:
        if stream in imported:
            return task.clone(extract.ImportFeatures, stream=stream)
        name = extractor_of(stream)
        return task.clone(stages.get(name, extract.ExtractStreams), section=name, splits=splits)

    return {name: maker(name) for name in names}


def stream_files(task: Stage, names: Iterable[str]) -> dict[str, Path]:
    return {name: task.given(name, f"{name}.h5") for name in names}


def weights(task: StreamStage, extractor: str) -> Stage:
    """The task that gives a trained extractor its weights. A finished model brings its own."""
    return task.clone(ImportModel if task.model else _TRAINED_BY[extractor])


def _copied(task: Stage, key: str, out: Path) -> bool:
    """Copy the relative that was made from the same content, and say whether there was one.

    A fingerprint changes whenever an input's does. `key` is a digest of what the task really
    reads, which is known only once its inputs exist.
    """
    keys = (path / _CONTENT_KEY for path in task.relatives())
    same = [file.parent for file in keys if file.is_file() and file.read_text() == key]
    if found := task.intact(same[:1]):
        shutil.copytree(found[0], out, dirs_exist_ok=True)
    (out / _CONTENT_KEY).write_text(key)
    return bool(found)
