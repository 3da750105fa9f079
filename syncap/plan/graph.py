"""The graph of steps that a configuration asks for. Building it imports neither Luigi nor torch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from syncap.captioning.folder import describe
from syncap.errors import SyncapError
from syncap.plan.identity import content, identity
from syncap.plan.judges import Judges
from syncap.plan.step import Step, walk
from syncap.plan.streams import TEST, TRAINING, Streams
from syncap.plan.survey import Survey, survey
from syncap.setting import values_of
from syncap.settings.load import Settings
from syncap.settings.systems import NamedSystem
from syncap.storage.digest_cache import DigestCache
from syncap.syntax.settings import SyntaxSettings
from syncap.systems.base import System
from syncap.systems.vlm import Vlm, VlmTuned
from syncap.training.settings import TrainSettings
from syncap.vlm.card import SHIPPED

SECOND = "second parser"


@dataclass(frozen=True)
class SystemSteps:
    """One system's way from features to scores."""

    model: Step
    generate: Step
    parse: Step
    evaluate: Step


class Plan:
    """Each part is worked out when it is first asked for."""

    def __init__(self, settings: Settings, also: str = "") -> None:
        """`also` names a system to plan beside those of `[run] systems`."""
        self.settings = settings
        self.named = settings.systems | ({also: settings.system(also)} if also else {})
        self.root = settings.run.root.absolute()
        self.cache = self.root / "cache"
        self.run = self.root / "runs" / settings.run.name
        self.digests = DigestCache(self.cache / "digests.json")

    @cached_property
    def steps(self) -> list[Step]:
        """All that a whole run is made of, inputs first."""
        # A dataset that only tests finished models has no training captions to count.
        words = [self.vocabulary] if self.survey.summary["kept"].get("train") else []
        return walk([*self.survey.steps, *words, self.report])

    @cached_property
    def survey(self) -> Survey:
        dataset = None if self.settings.demo else self.settings.dataset
        return survey(dataset, self.cache, self.digests)

    @cached_property
    def captions(self) -> Step:
        data = self.survey.content("captions")
        return self._parse("ParseCaptions", "", self.settings.syntax, data=data)

    @cached_property
    def exemplars(self) -> Step:
        data = self.survey.content("exemplars")
        return self._parse("ParseExemplars", "", self.settings.syntax, data=data)

    @cached_property
    def vocabulary(self) -> Step:
        return Step(
            self.cache,
            "BuildVocabulary",
            settings=self._identity("words"),
            inputs={"captions": self.captions, "exemplars": self.exemplars},
            parts=self.settings.words.parts(),
        )

    @cached_property
    def streams(self) -> Streams:
        return Streams(self.settings, self.survey, self.captions)

    @cached_property
    def systems(self) -> dict[str, SystemSteps]:
        return {name: self._system(named) for name, named in self.named.items()}

    @cached_property
    def judges(self) -> Judges:
        return Judges(self.settings, self.survey, self.captions)

    @cached_property
    def report(self) -> Step:
        people = {"people's captions": self.judges.people} if self.judges.people else {}
        return Step(
            self.cache,
            "Report",
            settings={"[run] name": self.settings.run.name, "[run] paper": self.settings.run.paper},
            data={"dataset": self.survey.ingest.fingerprint, "systems": ", ".join(self.systems)},
            inputs={name: steps.evaluate for name, steps in self.systems.items()} | people,
        )

    @cached_property
    def parser(self) -> Step:
        parts = tuple(self.settings.parser.parts())
        return Step(self.cache, "TrainParser", settings=self._identity("parser"), parts=parts)

    def _identity(self, section: str) -> dict[str, Any]:
        return identity(section, getattr(self.settings, section), self.digests)

    def _parse(self, stage: str, label: str, syntax: SyntaxSettings, **details: Any) -> Step:
        settings = identity("syntax", syntax, self.digests, without=("models", "weights"))
        settings["[syntax] weights"] = syntax.identity()
        parts, arguments = tuple(syntax.parts()), {"syntax": syntax}
        return Step(self.cache, stage, label, settings, parts=parts, arguments=arguments, **details)

    def _system(self, named: NamedSystem) -> SystemSteps:
        name, reads = named.name, named.system.reads()
        streams, trained = self.streams, None
        if named.origin.model:
            trained = self._import(named.origin.model, f"[system.{name}] model")
        if folder := named.streams_from:
            source = trained or self._import(folder, "start_from")
            streams = streams.for_model(source, describe(folder).recipe, reads)
        if not trained:
            trained = self._weights(named, streams)
        model = Step(
            self.cache,
            "PackageModel",
            name,
            {"name": name, **_own(named.system.identity()), **streams.base_model_identity(reads)},
            {"parser": self.captions.family},
            {"trained": trained, **streams.learnt(reads)} if trained else {},
            arguments={"system": named.system, "recipe": streams.recipe(reads)},
        )
        generate = Step(
            self.cache,
            "Generate",
            name,
            inputs={"model": model, "exemplars": self.exemplars, **streams.all(reads, TEST)},
            parts=(
                *(self.captions.parts if named.system.reads_trees() else ()),
                *streams.base_model(named),
            ),
            arguments={"system": named.system, "vlm": streams.settings.vlm},
        )
        evaluate = self._evaluate(name, generate, streams.signature(reads))
        return SystemSteps(model, generate, evaluate.inputs["outputs"], evaluate)

    def _import(self, folder: Path, setting: str) -> Step:
        if folder.resolve().is_relative_to(self.run.resolve()):
            raise SyncapError(
                f"{setting}: {folder} lies in this run's own folder, which follows the current "
                "settings. Copy the model elsewhere, or give this run another [run] name."
            )
        data = {"model": content([describe(folder).folder], self.digests, setting)}
        return Step(self.cache, "ImportModel", data=data, arguments={"folder": folder})

    def _weights(self, named: NamedSystem, streams: Streams) -> Step | None:
        """The step that gives a system its weights, if it has any."""
        system = named.system
        if isinstance(system, Vlm) and not system.trained:
            return self._shipped_adapter
        if not system.trained:
            return None
        read = streams.all(system.reads(), TRAINING)
        if isinstance(system, VlmTuned):
            return self._train_adapter(named, system, read)
        if not (isinstance(system, System) and named.train):
            raise SyncapError(f"syncap can't train {named.name}. Set trained = False in its class.")
        return self._train(named, system, named.train, read)

    @cached_property
    def _shipped_adapter(self) -> Step:
        files = sorted(set(SHIPPED.iterdir()) - {SHIPPED / "README.md"})
        data = {"model": content(files, self.digests, "The shipped adapter")}
        return Step(self.cache, "ImportModel", data=data, arguments={"folder": SHIPPED})

    def _train_adapter(self, named: NamedSystem, system: VlmTuned, read: dict[str, Step]) -> Step:
        inputs = {**self.vocabulary.inputs, **read}
        parts = self.streams.base_model(named)
        if system.start == "shipped":
            inputs["start"] = self._shipped_adapter
        if system.descriptions:
            described = Step(
                self.cache,
                "DescribeClips",
                settings={"[system] descriptions": system.descriptions},
                data=self.survey.content("splits"),
                inputs=read,
                parts=parts,
            )
            inputs["descriptions"] = self._parse(
                "ParseDescriptions", "", self.settings.syntax, inputs={"descriptions": described}
            )
        return Step(
            self.cache,
            "TrainAdapter",
            named.name,
            _own(values_of(system, "result")),
            inputs=inputs,
            parts=parts,
            arguments={"training": system},
        )

    def _train(
        self, named: NamedSystem, system: System, train: TrainSettings, read: dict[str, Step]
    ) -> Step:
        inputs = {"vocabulary": self.vocabulary, **self.vocabulary.inputs, **read}
        if train.start_from:
            inputs["start"] = self._import(train.start_from, "start_from")
        return Step(
            self.cache,
            "Train",
            named.name,
            _own(system.training_identity()) | identity("train", train, self.digests),
            inputs=inputs,
            parts=(*self.captions.parts, *self.vocabulary.parts),
            arguments={"named": named},
        )

    def _evaluate(self, name: str, generate: Step, features: str) -> Step:
        metrics, syntax = self.settings.metrics, self.settings.syntax
        outputs = {"outputs": generate}
        inputs = {
            "outputs": self._parse("ParseOutputs", name, syntax, inputs=outputs),
            **self.vocabulary.inputs,
            **self.judges.inputs,
        }
        if self.settings.run.second_parser:
            second, label = syntax.second(), f"{name}, {SECOND}"
            inputs["second_outputs"] = self._parse("ParseOutputs", label, second, inputs=outputs)
            inputs["second_exemplars"] = self._parse(
                "ParseExemplars", SECOND, second, data=self.exemplars.data
            )
        facts = {
            "signature": {
                "parser": self.captions.settings["[syntax] weights"],
                "frames": features,
                "split": "synthetic-test" if self.settings.demo else "test",
            },
            "test_clips": self.survey.summary["totals"].get("test", 0),
        }
        settings = self._identity("metrics") | self._identity("words") | facts
        return Step(
            self.cache,
            "Evaluate",
            name,
            settings | {"[metrics] meteor": metrics.uses_meteor()},
            inputs=inputs,
            parts=(*metrics.parts(), *self.judges.parts, *self.vocabulary.parts),
            arguments=facts,
        )


def _own(values: dict[str, Any]) -> dict[str, Any]:
    return {f"[system] {key}": value for key, value in values.items()}
