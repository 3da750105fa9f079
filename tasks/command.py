"""One command: from the checks at its start, through its stage's tasks, to its summary."""

import os
import shlex
import shutil
import socket
from collections import Counter
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import luigi
from rich.console import Console

from syncap.errors import SyncapError
from syncap.metrics.registry import PEOPLE
from syncap.metrics.table import score_table
from syncap.progress import log
from syncap.settings.load import load_settings
from syncap.show.run import results_of
from syncap.storage.artifacts import remove, scratch, with_followers
from syncap.storage.rejects import REJECTS, count_by_reason, read_rejects
from syncap.storage.runs import RunRecord
from syncap.tasks.evaluate import Evaluate, EvaluatePeople, record
from syncap.tasks.extract import Extraction
from syncap.tasks.idle import report_idle
from syncap.tasks.ingest import ImportModel, Ingest
from syncap.tasks.publish import publish, require_inputs_elsewhere
from syncap.tasks.registry import ALL, goals, planned_with
from syncap.tasks.stage import Experiment, Stage, require_intact, walk
from syncap.tasks.train import PackageModel


class Command(luigi.Task):
    """Requires the tasks of one stage, or of a whole run. Luigi's first question starts it."""

    system: Any = luigi.Parameter(default="", description="Only this system. Empty: all of them.")
    config: Any = luigi.Parameter(
        default="", description="The configuration. Empty: LUIGI_CONFIG_PATH, or ./luigi.cfg."
    )
    overrides: Any = luigi.ListParameter(default=(), description='Such as ["train.epochs=3"].')
    stage: Any = luigi.Parameter(default=ALL)
    origin: Any = luigi.Parameter(
        default=f"{socket.gethostname()}:{os.getpid()}",
        description="Tells apart the commands on one scheduler.",
    )

    def requires(self) -> list[Stage]:
        return self.goals

    def output(self) -> list[luigi.Target]:
        return self.input()

    def run(self) -> None:
        self.experiment.workers.enter()
        self._conclude(self.goals)

    def __repr__(self) -> str:
        return self.stage

    @cached_property
    def experiment(self) -> Experiment:
        settings = load_settings(Path(self.config) if self.config else None, self.overrides)
        return Experiment(settings, self.system.lower(), max(1, luigi.interface.core().workers))

    @cached_property
    def goals(self) -> list[Stage]:
        """Plan, and stop at once, with no traceback, if the run can't succeed."""
        try:
            self.experiment.workers.share_cores()
            wanted = goals(self.experiment, self.stage, self.system.lower())
            self._start(wanted)
        except (SyncapError, OSError) as error:
            raise SystemExit(f"syncap: {error}") from None
        return wanted

    def _start(self, wanted: list[Stage]) -> None:
        experiment = self.experiment
        tasks = planned_with(wanted)
        require_intact(tasks, experiment.digests)
        report_idle(experiment, tasks)
        if wanted[0].reads_dataset:
            run = record(experiment, tasks)
            outside = [task for task in tasks if isinstance(task, Ingest | ImportModel)]
            require_inputs_elsewhere(run.folder, [file for t in outside for file in t.sources()])
            experiment.after_stage = partial(publish, run, tasks)
            if won := [t.path for t in walk(wanted) if isinstance(t, Extraction) and t.try_again()]:
                # What was made without those clips has to go. The run's folder keeps its models.
                experiment.after_stage()
                for outdated in reversed(with_followers(experiment.cache, won, run.steps)):
                    remove(outdated)
            try:
                experiment.task(Ingest).require_coverage()
            except SyncapError:
                experiment.after_stage()  # The message points to the run's rejects.
                raise
        pending = walk(wanted, pending_only=True)
        for task in pending:
            task.check()
        for part in dict.fromkeys(part for task in pending for part in task.parts()):
            part.fetch()
        if not walk(wanted, pending_only=True):
            log.info("Nothing to do: %s is up to date.", self.stage)
            self._conclude(wanted)
        elif experiment.after_stage:
            _announce(experiment, pending)
            experiment.after_stage()

    def _conclude(self, wanted: list[Stage]) -> None:
        reached = walk(wanted)
        for task in filter(Stage.complete, reached):  # A kill may have left its checkpoints.
            shutil.rmtree(scratch(task.path), ignore_errors=True)
        if self.experiment.after_stage:
            self.experiment.after_stage()
            require_intact(reached, self.experiment.digests)  # Now, and not at the next start.
            _summarise(self.experiment, reached)
        for task in wanted:
            task.conclude()


def _announce(experiment: Experiment, pending: list[Stage]) -> None:
    summary = experiment.task(Ingest).summary
    log.info("Clips: %s.", ", ".join(f"{n:,} {split}" for split, n in summary["kept"].items()))
    for note in summary["notes"]:
        log.info("%s", note)
    counts = Counter(task.stage for task in pending).items()
    log.info("To do: %s.", ", ".join(stage if n == 1 else f"{stage} ×{n}" for stage, n in counts))


def _summarise(experiment: Experiment, reached: list[Stage]) -> None:
    """Print the scores that were asked for, what was lost, and where the results are."""
    folder = experiment.folder
    asked = {task.system for task in reached if isinstance(task, Evaluate)}
    if asked or isinstance(reached[-1], EvaluatePeople):
        results = results_of(RunRecord.read(folder))
        if experiment.settings.demo:
            print("Scores on the synthetic demo. They say nothing of real videos.")
        Console().print(score_table({k: v for k, v in results.items() if k in {*asked, PEOPLE}}))
    if rejects := read_rejects(folder):
        print(f"Lost:    {len(rejects):,} in all, listed in {folder / REJECTS}")
        print(*count_by_reason(rejects), sep="\n")
    print(f"Results: {folder}")
    if (folder / "report.html").exists():
        print(f"Report:  {folder / 'report.html'}")
    models = [experiment.task(PackageModel, system=name) for name in experiment.systems]
    if any(m.inputs and m.complete() and len(m.extracted) == len(m.reads) for m in models):
        print(f"Try it:  syncap caption VIDEO --model {shlex.quote(str(folder))}")
