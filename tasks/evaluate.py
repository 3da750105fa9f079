"""The stages from a model folder to the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.metrics.registry import ALIGNMENT_PRIOR, PEOPLE
from syncap.storage.digests import digest
from syncap.storage.runs import PEOPLE_SCORES, RunRecord
from syncap.streams.extractor import Extract
from syncap.streams.registry import video_extractors_for
from syncap.tasks import library
from syncap.tasks.extract import Extraction
from syncap.tasks.fingerprint import Fetchable, Files, section
from syncap.tasks.ingest import DatasetStage, ImportModel, Ingest
from syncap.tasks.parse import Parse, ParseCaptions, ParseExemplars, sentences
from syncap.tasks.registry import whole_run
from syncap.tasks.stage import Experiment, Stage
from syncap.tasks.streams import stream_files, streams
from syncap.tasks.train import PackageModel, SystemStage


class Generate(SystemStage):
    """Caption each test clip after each of its exemplars, and again with the videos shuffled."""

    def requires(self) -> dict[str, Stage]:
        inputs = {"model": self.clone(PackageModel), "exemplars": self.clone(ParseExemplars)}
        return inputs | streams(self, self.reads, (self.settings.run.split,))

    def depends_on(self) -> dict[str, Any]:
        split = self.settings.run.split
        return {} if split == "test" else {"[run] split": split}

    def parts(self) -> Sequence[Fetchable]:
        trained = self.inputs["model"].inputs.get("trained")
        adapter = Path(trained.model) if isinstance(trained, ImportModel) else None
        parser = self.settings.syntax.parts() if self.named.system.reads_trees() else ()
        return (*parser, *self.base_model(adapter))

    def check(self) -> None:
        if not self.dataset.summary["kept"].get(split := self.settings.run.split):
            raise SyncapError(
                f"The {split} split has no usable clip to caption. See `syncap check`."
            )

    def names(self) -> dict[str, str]:
        return {f"outputs/{self.system}.parquet": "outputs.parquet"}

    def make(self, out: Path, work: Path) -> None:
        library.generate(
            self.given("model"),
            system=self.named.system,
            vlm=self.settings.vlm,
            exemplars=self.table("exemplars"),
            streams=stream_files(self, self.reads),
            footage=self.dataset.footage,
            split=self.settings.run.split,
            device=self.device,
            work=work,
            out=out,
        )


class ParseOutputs(Parse, SystemStage):
    """Tokens, tags and trees of a system's captions."""

    def requires(self) -> dict[str, Stage]:
        return {"outputs": self.clone(Generate)}

    def names(self) -> dict[str, str]:
        return {} if self.second else self.inputs["outputs"].names()

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.table("outputs"), "caption", "output", out, work)


class EmbedTestClips(Extraction):
    """Each test clip's mean picture, as the judge of `match` sees it."""

    section = "metrics"
    square_pixels = False
    only_as_input = True

    @property
    def splits(self) -> tuple[str]:
        return (self.settings.run.split,)

    @property
    def options(self) -> Any:
        return self.settings.metrics.match_judge()

    def depends_on(self) -> dict[str, Any]:
        return {
            k: v for k, v in section("metrics", self.settings.metrics).items() if " match_" in k
        }

    def load(self) -> Extract:
        return library.picture_embedder(self.options, self.device)


class Judging(DatasetStage):
    """A stage that shows captions to the judges of `match` and `sense`."""

    def pictures(self) -> dict[str, Stage]:
        matches = self.settings.metrics.match_frames and self.settings.has_videos
        return {"pictures": self.experiment.task(EmbedTestClips)} if matches else {}

    def judges(self) -> list[Fetchable]:
        metrics = self.settings.metrics
        fluency = [metrics.fluency_part()] if metrics.fluency_sample else []
        return [*fluency, *(part for task in self.pictures().values() for part in task.parts())]

    def facts(self, **signature: str) -> dict[str, Any]:
        split = self.settings.run.split
        return {
            "signature": signature | {"split": "synthetic-" * self.settings.demo + split},
            "test_clips": self.dataset.summary["totals"].get(split, 0),
        }


class Evaluate(Judging, SystemStage):
    """A system's scores, with their intervals and signature."""

    version = 3

    def requires(self) -> dict[str, Stage]:
        inputs = {"outputs": self.clone(ParseOutputs), **sentences(self), **self.pictures()}
        if self.settings.run.second_parser:
            inputs["second_outputs"] = self.clone(ParseOutputs, second=True)
            inputs["second_exemplars"] = self.clone(ParseExemplars, second=True)
        return inputs

    def depends_on(self) -> dict[str, Any]:
        metrics = self.settings.metrics
        parsers = {
            key: self.inputs[name].planned["settings"]["[syntax] weights"]
            for key, name in {"parser": "exemplars", "second_parser": "second_exemplars"}.items()
            if name in self.inputs
        }
        return (
            section("metrics", metrics)
            | section("words", self.settings.words)
            | self.facts(**parsers, frames=self._features())
            | {"[metrics] meteor": metrics.uses_meteor()}
        )

    def parts(self) -> Sequence[Fetchable]:
        return (*self.settings.metrics.parts(), *self.judges(), *self.settings.words.parts())

    def names(self) -> dict[str, str]:
        name = f"scores/{self.system}"
        return {f"{name}.json": "scores.json", f"{name}.parquet": "rows.parquet"}

    def make(self, out: Path, work: Path) -> None:
        library.evaluate(
            self.table("outputs"),
            self.table("captions"),
            self.table("exemplars"),
            settings=self.settings.metrics,
            words=self.settings.words,
            second_outputs=self.optional("second_outputs", "outputs.parquet"),
            second_exemplars=self.optional("second_exemplars", "exemplars.parquet"),
            pictures=self.optional("pictures"),
            device=self.device if self.judges() else "cpu",
            signature=self.planned["settings"]["signature"],
            test_clips=self.planned["settings"]["test_clips"],
            notes=[ALIGNMENT_PRIOR] if self.named.values().get("alignment") else [],
            out=out,
        )

    def _features(self) -> str:
        """Names the features behind the scores, and ends with a digest of all their settings."""
        makers = list(streams(self, self.reads, (self.settings.run.split,)).values())
        for task in makers:
            makers += task.inputs.values()
        known = {key: value for task in makers for key, value in task.planned["settings"].items()}
        words = []
        if len(self.extracted) < len(self.reads):
            words.append(f"imported-{self.dataset.planned['data']['features'][:8]}")
        for name, extractor in video_extractors_for(self.extracted).items():
            options = self.settings.section(name)
            if model := known.get(f"[{name}] model"):  # A folder is named by its digest.
                options = replace(options, model=model)
            words.append(extractor.signature(options))
        return f"{'+'.join(words)}-{digest([t.family for t in makers])[:6]}" if words else "none"


class EvaluatePeople(Judging):
    """The judges' scores of people's captions, as the mark for the systems to reach."""

    version = 2
    published = (PEOPLE_SCORES,)
    only_as_input = True

    def requires(self) -> dict[str, Stage]:
        return {"captions": self.clone(ParseCaptions), **self.pictures()}

    def depends_on(self) -> dict[str, Any]:
        return section("metrics", self.settings.metrics, without=["meteor"]) | self.facts()

    def parts(self) -> Sequence[Fetchable]:
        return self.judges()

    def make(self, out: Path, work: Path) -> None:
        library.evaluate_people(
            self.table("captions"),
            settings=self.settings.metrics,
            pictures=self.optional("pictures"),
            device=self.device,
            out=out,
            split=self.settings.run.split,
            **self.facts(),
        )


class Report(DatasetStage):
    """One page on the whole run, and its tables as files."""

    version = 6
    published = ("report.html", "tables", "figures", "results")
    in_every_run = True

    def requires(self) -> dict[str, Stage]:
        people = self.clone(EvaluatePeople)
        scores = {name: self.clone(Evaluate, system=name) for name in self.experiment.systems}
        return {**scores, **({PEOPLE: people} if people.judges() else {})}

    def depends_on(self) -> dict[str, Any]:
        return {"[run] name": self.settings.run.name, "[run] paper": self.settings.run.paper}

    def data(self) -> dict[str, str | Files]:
        return {"dataset": self.dataset.fingerprint, "systems": ", ".join(self.experiment.systems)}

    def make(self, out: Path, work: Path) -> None:
        run = record(self.experiment, whole_run(self.experiment))
        library.build_report(run, self.dataset.clips, out)


def record(experiment: Experiment, tasks: list[Stage]) -> RunRecord:
    """The record of a run that is made of `tasks`."""
    settings, summary = experiment.settings, experiment.task(Ingest).summary
    roles = {
        "model": PackageModel,
        "generate": Generate,
        "parse": ParseOutputs,
        "evaluate": Evaluate,
    }
    return RunRecord(
        experiment.folder,
        settings.values(),
        settings.demo,
        {key: summary[key] for key in ("totals", "kept", "notes")},
        [task.describe() for task in tasks],
        {
            name: {k: experiment.task(stage, system=name).fingerprint for k, stage in roles.items()}
            for name in experiment.systems
        },
        imitators=[name for name, named in experiment.systems.items() if named.system.imitates],
        seeds=settings.seeds,
    )
