"""The stages that lead to a model folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import luigi

from syncap.captioning.folder import describe, package
from syncap.errors import SyncapError
from syncap.setting import values_of
from syncap.settings.systems import NamedSystem
from syncap.streams.recipe import Recipe
from syncap.streams.registry import trained_extractors_for, video_extractors_for
from syncap.systems.base import System
from syncap.systems.vlm import Vlm, VlmTuned
from syncap.tasks import library
from syncap.tasks.extract import StreamStage
from syncap.tasks.fingerprint import Fetchable, Files, local_paths, section
from syncap.tasks.ingest import DatasetStage, ImportModel, Ingest
from syncap.tasks.parse import Parse, ParseCaptions, sentences
from syncap.tasks.stage import Experiment, Stage
from syncap.tasks.streams import stream_files, streams, weights
from syncap.vlm.card import CARD, SHIPPED, AdaptedBase
from syncap.vlm.settings import STREAM as IMAGE_TOKENS

TRAINING = ("train", "val")


class BuildVocabulary(DatasetStage):
    """The vocabulary, its vectors and the POS-to-words table, from the training split."""

    section = "words"
    published = ("pos_words.parquet",)
    in_every_run = True

    @classmethod
    def in_a_run(cls, experiment: Experiment) -> list[Stage]:
        """A dataset that only tests finished models has no training captions to count."""
        trains = experiment.task(Ingest).summary["kept"].get("train")
        return super().in_a_run(experiment) if trains else []

    def requires(self) -> dict[str, Stage]:
        return sentences(self)

    def make(self, out: Path, work: Path) -> None:
        library.build_vocabulary(self.table("captions"), self.table("exemplars"), self.options, out)


class SystemStage(StreamStage):
    """A stage with a task for each system."""

    system: Any = luigi.Parameter()

    @classmethod
    def asked_for(cls, experiment: Experiment, system: str) -> list[Stage]:
        chosen = experiment.settings.seeds.get(system, [system]) if system else experiment.systems
        return [experiment.task(cls, system=name) for name in chosen]

    @property
    def named(self) -> NamedSystem:
        return self.experiment.systems[self.system]

    @property
    def model(self) -> str:
        return str(self.named.streams_from or "")

    @property
    def label(self) -> str:
        return self.system

    @property
    def reads(self) -> tuple[str, ...]:
        return self.named.system.reads()

    @property
    def extracted(self) -> list[str]:
        """The streams that it reads and that are not imported."""
        return [name for name in self.reads if name not in self.settings.dataset.imported_streams()]

    def own(self, values: dict[str, Any]) -> dict[str, Any]:
        return {f"[system] {key}": value for key, value in values.items()}

    def base_model(self, adapter: Path | None) -> Sequence[Fetchable]:
        """The video-language model, checked against the card of an adapter that exists already."""
        if adapter and (adapter / CARD).is_file():
            return (AdaptedBase(adapter, self.settings.vlm),)
        return self.settings.vlm.parts() if IMAGE_TOKENS in self.reads else ()


class Training(SystemStage):
    """A stage that gives a system its weights."""

    @classmethod
    def asked_for(cls, experiment: Experiment, system: str) -> list[Stage]:
        return PackageModel.asked_for(experiment, system)

    def check(self) -> None:
        self.dataset.require_splits()


class Train(Training):
    """Train a system, keeping the weights that are best on the validation split."""

    def requires(self) -> dict[str, Stage]:
        start = self.named.start_from
        return {
            "vocabulary": self.clone(BuildVocabulary),
            **sentences(self),
            **streams(self, self.reads, TRAINING),
            **({"start": self.clone(ImportModel, model=str(start))} if start else {}),
        }

    def depends_on(self) -> dict[str, Any]:
        system: Any = self.named.system
        return self.own(system.training_identity()) | section("train", self.named.train)

    def parts(self) -> Sequence[Fetchable]:
        return (*self.settings.syntax.parts(), *self.settings.words.parts())

    def make(self, out: Path, work: Path) -> None:
        named: Any = self.named
        library.train(
            named.system,
            named.train,
            captions=self.table("captions"),
            exemplars=self.table("exemplars"),
            vocabulary=self.given("vocabulary"),
            streams=stream_files(self, self.reads),
            syntax=self.settings.syntax,
            words=self.settings.words,
            start_from=self.optional("start"),
            curves=self.curves,
            device=self.device,
            work=work,
            out=out,
        )


class DescribeClips(SystemStage):
    """The base model's own sentences about the training clips, for an adapter to learn from."""

    only_as_input = True
    label = ""

    def requires(self) -> dict[str, Stage]:
        return streams(self, self.reads, TRAINING)

    def depends_on(self) -> dict[str, Any]:
        return self.own({"descriptions": self.named.values()["descriptions"]})

    def data(self) -> dict[str, str | Files]:
        return self.dataset.content("splits")

    def parts(self) -> Sequence[Fetchable]:
        return self.settings.vlm.parts()

    def make(self, out: Path, work: Path) -> None:
        library.describe_clips(
            self.dataset.path / "clips.parquet",
            stream_files(self, self.reads)[IMAGE_TOKENS],
            tokens=self.named.values()["descriptions"],
            settings=self.settings.vlm,
            device=self.device,
            work=work,
            out=out,
        )


class ParseDescriptions(Parse, SystemStage):
    """Tokens, tags and trees of the base model's own sentences."""

    only_as_input = True
    label = ""

    def requires(self) -> dict[str, Stage]:
        return {"descriptions": self.clone(DescribeClips)}

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.table("descriptions"), "text", "output", out, work)


class TrainAdapter(Training):
    """Train the syntax adapter of a frozen video-language model."""

    @property
    def training(self) -> Any:
        return self.named.system

    def requires(self) -> dict[str, Stage]:
        inputs = sentences(self) | streams(self, self.reads, TRAINING)
        if self.training.start == "shipped":
            inputs["start"] = self.experiment.task(ImportModel)
        if self.training.descriptions:
            inputs["descriptions"] = self.clone(ParseDescriptions)
        return inputs

    def depends_on(self) -> dict[str, Any]:
        return self.own(values_of(self.training, "result"))

    def parts(self) -> Sequence[Fetchable]:
        return self.base_model(SHIPPED if "start" in self.inputs else None)

    def make(self, out: Path, work: Path) -> None:
        library.train_adapter(
            self.training,
            self.settings.vlm,
            start=self.optional("start"),
            captions=self.table("captions"),
            exemplars=self.table("exemplars"),
            descriptions=self.optional("descriptions", "descriptions.parquet"),
            image_tokens=stream_files(self, self.reads)[IMAGE_TOKENS],
            footage=self.dataset.footage,
            curves=self.curves,
            device=self.device,
            work=work,
            out=out,
        )


WEIGHTS_FROM: dict[tuple[type, bool], type[Stage]] = {
    (System, True): Train,
    (VlmTuned, True): TrainAdapter,
    (Vlm, False): ImportModel,
}
"""The stage that gives weights to a family of systems, if they are trained and if they are not."""


class PackageModel(SystemStage):
    """Gather all that captioning needs into one folder."""

    def requires(self) -> dict[str, Stage]:
        system = self.named.system
        keys = [(family, system.trained) for family in type(system).__mro__]
        if self.named.origin.model:
            trained: Stage = self.clone(ImportModel)
        elif stages := [WEIGHTS_FROM[key] for key in keys if key in WEIGHTS_FROM]:
            trained = self.clone(stages[0], model=str(SHIPPED))
        elif system.trained:
            raise SyncapError(
                f"syncap can't train {self.system}. Set trained = False in its class."
            )
        else:
            return {}
        learnt = trained_extractors_for(self.extracted).items()
        return {"trained": trained} | {each.folder: weights(self, name) for name, each in learnt}

    def depends_on(self) -> dict[str, Any]:
        """The recipe counts through the inputs, but the shipped adapter's holds no `[vlm]`."""
        base = section("vlm", vlm) if (vlm := self.recipe.vlm) else {}
        return {"name": self.system, **self.own(self.named.system.identity()), **base}

    def data(self) -> dict[str, str | Files]:
        return {"parser": self.clone(ParseCaptions).family}

    def names(self) -> dict[str, str]:
        return {f"models/{self.system}": ""}

    def make(self, out: Path, work: Path) -> None:
        parts = {name: self.given(name, name) for name in self.inputs if name != "trained"}
        named, trained = self.named, self.optional("trained")
        synthetic = self.settings.demo and named.system.trained and not named.origin.model
        package(trained, self.system, named.system, self.recipe, parts, out, synthetic)

    @cached_property
    def recipe(self) -> Recipe:
        """The settings that a new video needs, to be given the system's streams."""
        settings = self.settings
        used = {name: settings.section(name) for name in video_extractors_for(self.extracted)}
        if "frames" in used and self.model and "frames" not in settings.typed:
            used["frames"] = describe(Path(self.model)).recipe.frames
        if None in used.values():
            raise SyncapError(
                "That model was trained on imported features, so it can't know how they were made. "
                "Name their recipe in [frames], or give [dataset] features made the same way."
            )
        return Recipe.of({name: _anchored(each) for name, each in used.items()}, settings.syntax)


def _anchored(settings: Any) -> Any:
    """`settings` with a local `model` named absolutely, so that it is found from any folder."""
    local = local_paths("model", getattr(settings, "model", None))
    return replace(settings, model=str(local[0].absolute())) if local else settings
