"""The steps that make each stream of features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from syncap.captioning.recipe import Recipe
from syncap.corpora.annotations import SPLITS
from syncap.errors import SyncapError
from syncap.plan.identity import anchored, identity
from syncap.plan.shards import extraction
from syncap.plan.step import Fetchable, Step
from syncap.plan.survey import Survey
from syncap.settings.load import Settings
from syncap.settings.makers import CRF_READS, maker_of, makers_of
from syncap.settings.systems import NamedSystem
from syncap.storage.digests import digest
from syncap.systems.vlm import Vlm, VlmTuned
from syncap.video.settings import INT8_RECIPE
from syncap.vlm.card import SHIPPED, AdaptedBase
from syncap.vlm.settings import STREAM as IMAGE_TOKENS

TRAINING, TEST = ("train", "val"), ("test",)


def with_recipe(settings: Settings, recipe: Recipe) -> Settings:
    made = {name: getattr(recipe, name) for name in ("frames", "flow", "objects", "vlm")}
    if recipe.vlm and "model" in settings.typed.get("vlm", {}):  # The card checks any copy.
        made["vlm"] = replace(recipe.vlm, model=settings.vlm.model)
    return replace(settings, **{name: section for name, section in made.items() if section})


@dataclass(frozen=True)
class Streams:
    settings: Settings
    survey: Survey
    captions: Step
    model: Step | None = None
    """A finished model, whose own motion network and CRF are used."""

    def for_model(self, model: Step, recipe: Recipe, reads: tuple[str, ...]) -> Streams:
        """The streams made as they were when a finished model was trained."""
        settings = self.settings
        if "frames" in reads and not (
            recipe.frames or settings.dataset.features or "frames" in settings.typed
        ):
            raise SyncapError(
                "That model was trained on imported features, so it can't know how they were made. "
                "Name their recipe in [frames], or give [dataset] features made the same way."
            )
        return replace(self, settings=with_recipe(settings, recipe), model=model)

    def find(self, stream: str, splits: tuple[str, ...] = SPLITS) -> Step:
        """A step that makes a stream, for the clips of `splits` at least."""
        if stream == IMAGE_TOKENS:  # They are dear, and `vlm` reads only the test clips'.
            return self._extraction("ExtractImageTokens", "vlm", self.survey.of_splits(splits))
        return getattr(self, maker_of(stream))

    def all(self, streams: tuple[str, ...], splits: tuple[str, ...]) -> dict[str, Step]:
        return {stream: self.find(stream, splits) for stream in streams}

    def base_model_identity(self, reads: tuple[str, ...]) -> dict[str, Any]:
        """`[vlm]`, which a model folder records and no input of the shipped adapter holds."""
        return self._identity("vlm") if IMAGE_TOKENS in reads else {}

    def base_model(self, named: NamedSystem) -> tuple[Fetchable, ...]:
        """For a system with an adapter, the base model: checked against the card, if it has one."""
        system, vlm = named.system, self.settings.vlm
        if not isinstance(system, Vlm):
            return ()
        new = isinstance(system, VlmTuned) and system.start == "new" and not named.origin.model
        return vlm.parts() if new else (AdaptedBase(named.origin.model or SHIPPED, vlm),)

    def recipe(self, reads: tuple[str, ...]) -> Recipe:
        """The settings that a new video needs, to be given these streams."""
        makers, settings = makers_of(reads), self.settings
        extracted = "frames" in makers and not self.survey.dataset.features
        return Recipe(
            anchored(settings.frames) if extracted else None,
            settings.flow if "motion" in makers else None,
            anchored(settings.objects) if "objects" in makers else None,
            settings.syntax,
            anchored(settings.vlm) if IMAGE_TOKENS in makers else None,
        )

    def learnt(self, reads: tuple[str, ...]) -> dict[str, Step]:
        """The trained parts behind these streams, by their folders' names in a model."""
        makers = makers_of(reads)
        parts = {"tsn": self.tsn} if "motion" in makers else {}
        return parts | ({"crf": self.model or self.triples} if "triples" in makers else {})

    def signature(self, reads: tuple[str, ...]) -> str:
        """Names the features behind a score."""
        makers, settings, words = makers_of(reads), self.settings, []
        if "frames" in makers and self.survey.dataset.features:
            words.append(f"imported-{self.survey.ingest.data['features'][:8]}")
        elif "frames" in makers:
            frames = settings.frames
            name = self.frames.settings["[frames] model"].rpartition("/")[2]
            words.append(f"{name}x{frames.count}-{frames.precision}")
        if "motion" in makers:
            words.append(f"tsn-{settings.flow.method}")
        if "objects" in makers:
            words.append(f"{settings.objects.detector}x{settings.objects.frames}")
        if IMAGE_TOKENS in makers:
            name = self._identity("vlm")["[vlm] model"].rpartition("/")[2]
            words.append(f"{name}x{settings.vlm.frames}")
        return "+".join(words) or "none"

    @cached_property
    def frames(self) -> Step:
        if not self.survey.dataset.features:
            return self._extraction("ExtractFrames", "frames")
        clip_ids = [row[0] for row in self.survey.summary["clips"]]
        return self._step(
            "ImportFeatures",
            settings={"[frames] count": self.settings.frames.count},
            data={"features": self.survey.ingest.data["features"], "clips": digest(clip_ids)},
            arguments={"clip_ids": clip_ids},
        )

    @cached_property
    def flow(self) -> Step:
        return self._extraction("ExtractFlow", "flow")

    @cached_property
    def objects(self) -> Step:
        return self._extraction("ExtractObjects", "objects")

    @cached_property
    def roles(self) -> Step:
        inputs = {"captions": self.captions}
        return self._step("MineRoles", settings=self._identity("roles"), inputs=inputs)

    @cached_property
    def tsn(self) -> Step:
        return self.model or self._step(
            "TrainMotion",
            settings=self._identity("motion"),
            inputs={"roles": self.roles, "flow": self.flow},
            parts=self.settings.motion.parts(),
        )

    @cached_property
    def motion(self) -> Step:
        return self._step("ExtractMotion", inputs={"tsn": self.tsn, "flow": self.flow})

    @cached_property
    def triples(self) -> Step:
        read = self.all(CRF_READS, SPLITS)
        if self.model:
            return self._step("PredictTriples", inputs={"crf": self.model, **read})
        return self._step(
            "TrainCrf",
            settings=self._identity("roles"),
            data=self.survey.content("splits"),
            inputs={"roles": self.roles, **read},
        )

    def _step(self, stage: str, **details: Any) -> Step:
        return Step(self.captions.cache, stage, **details)

    def _identity(self, section: str) -> dict[str, Any]:
        return identity(section, getattr(self.settings, section), self.survey.digests)

    def _extraction(self, stage: str, section: str, survey: Survey | None = None) -> Step:
        if not self.survey.dataset.videos:
            raise SyncapError(
                f"{stage} needs [dataset] videos: ready-made features stand in only for the "
                "frames. Name the videos, or leave out the systems that read anything else."
            )
        settings, size = getattr(self.settings, section), self.settings.run.shard_size
        known = self._identity(section)
        if known.get("[frames] precision") == "int8":
            known["the int8 recipe"] = INT8_RECIPE
        return extraction(survey or self.survey, stage, settings, known, size)
