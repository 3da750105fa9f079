"""The stages that lead to a model folder."""

import shutil
from pathlib import Path

from syncap.tasks.stage import Stage


class BuildVocabulary(Stage):
    """The vocabulary, its vectors and the POS-to-words table, from the training split."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.words.vocabulary import build_vocabulary

        build_vocabulary(
            self.parsed("captions"), self.parsed("exemplars"), self.settings.words, out
        )


class Train(Stage):
    """Train a system, keeping the weights that are best on the validation split."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.training.train import train

        named = self.step.arguments["named"]
        train(
            named.system,
            named.train,
            captions=self.parsed("captions"),
            exemplars=self.parsed("exemplars"),
            vocabulary=self.given("vocabulary"),
            streams=self.streams(),
            syntax=self.settings.syntax,
            words=self.settings.words,
            start_from=self.optional("start"),
            device=self.device,
            work=work,
            out=out,
        )


class DescribeClips(Stage):
    """The base model's own sentences about the training clips, for an adapter to learn from."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.vlm.descriptions import describe_clips

        describe_clips(
            self.ingested("clips"),
            self.streams()["image_tokens"],
            tokens=self.step.settings["[system] descriptions"],
            settings=self.settings.vlm,
            device=self.device,
            work=work,
            out=out,
        )


class TrainAdapter(Stage):
    """Train the syntax adapter of a frozen video-language model."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.vlm.train import train_adapter

        train_adapter(
            self.step.arguments["training"],
            self.settings.vlm,
            start=self.optional("start"),
            captions=self.parsed("captions"),
            exemplars=self.parsed("exemplars"),
            descriptions=self.optional("descriptions", "descriptions.parquet"),
            image_tokens=self.streams()["image_tokens"],
            footage=self.request.plan.survey.footage,
            device=self.device,
            work=work,
            out=out,
        )


class ImportModel(Stage):
    """Take a user's model folder, or the shipped adapter, into the cache."""

    def make(self, out: Path, work: Path) -> None:
        shutil.copytree(self.step.arguments["folder"], out, dirs_exist_ok=True)


class PackageModel(Stage):
    """Gather all that captioning needs into one folder."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.captioning.folder import package

        inputs, arguments = self.step.inputs, self.step.arguments
        trained = self.optional("trained")
        parts = {name: self.given(name, name) for name in inputs if name != "trained"}
        package(trained, self.step.label, arguments["system"], arguments["recipe"], parts, out)
