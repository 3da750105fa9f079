"""The stages that parse sentences, and the one that trains a parser."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import luigi

from syncap.progress import log
from syncap.storage.artifacts import MANIFEST, keep_copy
from syncap.syntax.settings import SyntaxSettings
from syncap.tasks import library
from syncap.tasks.fingerprint import Fetchable, Files, section
from syncap.tasks.ingest import DatasetStage
from syncap.tasks.stage import Stage

_TABLES = ("captions.parquet", "exemplars.parquet", "outputs.parquet")


class Parse(DatasetStage):
    """A stage that adds tokens, tags and trees to a table of sentences."""

    second: Any = luigi.BoolParameter(default=False, description="Use the second parser.")

    @property
    def syntax(self) -> SyntaxSettings:
        return self.settings.syntax.second() if self.second else self.settings.syntax

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [super().label, "second parser" * self.second]))

    def depends_on(self) -> dict[str, Any]:
        shared = section("syntax", self.syntax, without=("models", "weights"))
        return shared | {"[syntax] weights": self.syntax.identity()}

    def parts(self) -> Sequence[Fetchable]:
        return self.syntax.parts()

    def parse(self, source: Path, column: str, kind: str, out: Path, work: Path) -> None:
        device = "cpu" if self.syntax.parser == "compact" else self.device
        parser, known = self.syntax, self._parsed_before()
        library.parse_table(
            source, column, kind, settings=parser, known=known, device=device, work=work, out=out
        )

    def _parsed_before(self) -> list[Path]:
        """Tables by the same parser: the run's captions and exemplars, and this stage's latest."""
        tasks = [] if self.afresh else [self.clone(ParseCaptions), self.clone(ParseExemplars)]
        folders = self.intact([t.path for t in tasks if t.complete()] + self.relatives()[:1])
        return [folder / name for folder in folders for name in _TABLES if (folder / name).exists()]


class ParseCaptions(Parse):
    """Tokens, tags and trees of the captions."""

    published = ("captions.parquet",)

    def data(self) -> dict[str, str | Files]:
        return self.dataset.content("captions")

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.dataset.path / "captions.parquet", "text", "caption", out, work)


class ParseExemplars(Parse):
    """Tokens, tags and trees of the exemplars."""

    published = ("exemplars.parquet",)

    def data(self) -> dict[str, str | Files]:
        return self.dataset.content("exemplars")

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.dataset.path / "exemplars.parquet", "text", "exemplar", out, work)


def sentences(task: Stage) -> dict[str, Stage]:
    """The parsed captions and exemplars, as a task's inputs."""
    return {"captions": task.clone(ParseCaptions), "exemplars": task.clone(ParseExemplars)}


class TrainParser(Stage):
    """Train a compact parser on `[parser] treebanks`."""

    section = "parser"
    reads_dataset = False

    def make(self, out: Path, work: Path) -> None:
        library.train_parser(
            self.options, device=self.device, work=work, out=out, curves=self.curves
        )

    def conclude(self) -> None:
        folder = self.experiment.root / "parsers" / self.settings.run.name
        keep_copy(folder, folder, unless_like=self.path)
        ignore = shutil.ignore_patterns(MANIFEST)
        shutil.copytree(self.path, folder, ignore=ignore, dirs_exist_ok=True)
        log.info("To parse with it, set [syntax] models = %s", folder)
