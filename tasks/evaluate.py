"""The stages from a model folder to the report."""

from pathlib import Path

from syncap.plan.publish import record
from syncap.tasks.stage import Stage


class Generate(Stage):
    """Caption each test clip after each of its exemplars, and again with the videos shuffled."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.captioning.generate import generate

        generate(
            self.given("model"),
            exemplars=self.parsed("exemplars"),
            streams=self.streams(),
            footage=self.request.plan.survey.footage,
            split="test",
            device=self.device,
            work=work,
            out=out,
            **self.step.arguments,
        )


class Evaluate(Stage):
    """A system's scores, with their intervals and signature."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.metrics.evaluate import evaluate

        evaluate(
            self.parsed("outputs"),
            self.parsed("captions"),
            self.parsed("exemplars"),
            settings=self.settings.metrics,
            words=self.settings.words,
            second_outputs=self.optional("second_outputs", "outputs.parquet"),
            second_exemplars=self.optional("second_exemplars", "exemplars.parquet"),
            pictures=self.optional("pictures"),
            device=self.device if self.request.plan.judges.parts else "cpu",
            out=out,
            **self.step.arguments,
        )


class EvaluatePeople(Stage):
    """The judges' scores of people's captions, as the mark for the systems to reach."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.metrics.evaluate import evaluate_people

        evaluate_people(
            self.parsed("captions"),
            settings=self.settings.metrics,
            pictures=self.optional("pictures"),
            device=self.device,
            out=out,
            **self.step.arguments,
        )


class Report(Stage):
    """One page on the whole run, and its tables as files."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.report.build import build_report

        plan = self.request.plan
        footage = plan.survey.clips if plan.survey.dataset.videos else {}
        build_report(record(plan, []), footage, out)
