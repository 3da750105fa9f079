"""The stages that parse sentences, and the one that trains a parser."""

from pathlib import Path

from syncap.plan.reuse import parsed_before
from syncap.tasks.stage import Stage


class _Parse(Stage):
    def parse(self, source: Path, column: str, kind: str, out: Path, work: Path) -> None:
        from syncap.syntax.annotate import parse_table

        settings = self.step.arguments["syntax"]
        parse_table(
            source,
            column,
            kind,
            settings=settings,
            known=parsed_before(self.request.plan, self.step),
            device="cpu" if settings.parser == "compact" else self.device,
            work=work,
            out=out,
        )


class ParseCaptions(_Parse):
    """Tokens, tags and trees of the captions."""

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.ingested("captions"), "text", "caption", out, work)


class ParseExemplars(_Parse):
    """Tokens, tags and trees of the exemplars."""

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.ingested("exemplars"), "text", "exemplar", out, work)


class ParseDescriptions(_Parse):
    """Tokens, tags and trees of the base model's own sentences."""

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.parsed("descriptions"), "text", "output", out, work)


class ParseOutputs(_Parse):
    """Tokens, tags and trees of a system's captions."""

    def make(self, out: Path, work: Path) -> None:
        self.parse(self.given("outputs", "outputs.parquet"), "caption", "output", out, work)


class TrainParser(Stage):
    """Train a compact parser on `[parser] treebanks`."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.syntax.train import train_parser

        train_parser(self.settings.parser, device=self.device, work=work, out=out)
