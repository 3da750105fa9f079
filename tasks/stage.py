"""The Luigi task that every stage is: a step of the plan, or a request for some of its steps."""

import os
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import luigi
from luigi.parameter import ParameterVisibility
from luigi.task_register import Register

from syncap.plan.artifacts import build
from syncap.plan.step import Step
from syncap.progress import duration, log
from syncap.settings.makers import MAKERS
from syncap.tasks import worker
from syncap.tasks.request import Request, open_request


class _Carried(luigi.Parameter):
    """An object that travels on the task, also to a spawned process, and never to the scheduler."""

    def __init__(self) -> None:
        super().__init__(
            default=None,
            significant=False,
            positional=False,
            visibility=ParameterVisibility.PRIVATE,
        )

    def serialize(self, value: Any) -> str:
        return ""


class Stage(luigi.Task):
    """Made by a user, it asks for all the stage's steps. Made by `requires`, it is one step."""

    system: Any = luigi.Parameter(default="", description="Only this system. Empty: all of them.")
    artifact: Any = luigi.Parameter(default="", description="Set by the plan.", positional=False)
    request: Any = _Carried()
    step: Any = _Carried()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("step") is None:
            system = args[0] if args else kwargs.get("system", "")
            request = open_request(self.get_task_family(), system)
            kwargs |= {"request": request, "artifact": request.identity}
        super().__init__(*args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrive in a worker's process, which has imported only this task's own module.

        Importing `pipeline` registers the other stages, and sets up the log as the command did.
        """
        import_module("pipeline")
        self.__dict__.update(state)

    def requires(self) -> list[Stage]:
        steps: list[Step] = self.step.needs if self.step else self.request.wanted
        return [
            Register.get_task_cls(step.stage)(
                artifact=str(step.path), request=self.request, step=step
            )
            for step in steps
        ]

    def output(self) -> Any:
        if self.step:
            return luigi.LocalTarget(self.step.path)
        return [luigi.LocalTarget(step.path) for step in self.request.wanted]

    def run(self) -> None:
        request: Request = self.request
        if not self.step:
            request.conclude()
            return
        if os.getpid() != request.process:
            worker.follow_parent()
        start = time.monotonic()
        build(self.step, self.make)
        seconds = time.monotonic() - start
        if left := request.shards_left(self.step):
            eta = f", about {duration(left * seconds / request.workers)} left"
            log.info("%s: %s%s", self.step.title, duration(seconds), eta)
        else:
            request.publish()
            log.info("%s: %s", self.step.title, duration(seconds))

    def make(self, out: Path, work: Path) -> None:
        """Fill `out`. A stage that is made while planning has nothing left to do here."""

    @property
    def settings(self) -> Any:
        return self.request.plan.settings

    @property
    def device(self) -> str:
        return worker.device(self.settings.run.device, self.request.process, self.request.workers)

    def given(self, name: str, file: str = "") -> Path:
        """An input's folder, or a file in it."""
        return self.step.inputs[name].path / file

    def optional(self, name: str, file: str = "") -> Path | None:
        """The same, for an input that the step may lack."""
        return self.given(name, file) if name in self.step.inputs else None

    def parsed(self, table: str) -> Path:
        return self.given(table, f"{table}.parquet")

    def ingested(self, table: str) -> Path:
        return self.request.plan.survey.ingest.path / f"{table}.parquet"

    def streams(self) -> dict[str, Path]:
        """The file of each stream among the inputs."""
        return {name: self.given(name, f"{name}.h5") for name in self.step.inputs if name in MAKERS}

    def __repr__(self) -> str:
        return self.step.title if self.step else self.get_task_family()


@Stage.event_handler(luigi.Event.PROCESS_FAILURE)
def _say_killed(task: Stage, message: str) -> None:
    """Luigi logs this below the level that is shown."""
    log.error(
        "%s failed: its process was killed, which most often means too little memory. "
        "Run the same command again, with fewer --workers if it recurs.",
        task,
    )
