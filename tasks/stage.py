"""What a stage is: a Luigi task whose artifact is named by all that decides its content."""

import json
import os
import shutil
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

import luigi

from syncap.errors import SyncapError
from syncap.progress import duration, log
from syncap.settings.load import Settings
from syncap.storage import artifacts
from syncap.storage.digest_cache import DigestCache, file_state
from syncap.storage.digests import digest, file_digest
from syncap.storage.disk_space import needing_room
from syncap.storage.provenance import made_by, stamp
from syncap.tasks.fingerprint import Fetchable, Files, moved_revisions, section
from syncap.tasks.worker import Workers


class Experiment:
    """What the tasks of one command share. It travels with them to a worker's process."""

    def __init__(self, settings: Settings, also: str = "", workers: int = 1) -> None:
        """`also` names a system beside those of `[run] systems`."""
        self.settings = settings
        self.systems = settings.systems | ({also: settings.system(also)} if also else {})
        self.root = settings.run.root.absolute()
        self.cache = self.root / "cache"
        self.folder = self.root / "runs" / settings.run.name
        self.digests = DigestCache(self.cache / "digests.json")
        self.workers = Workers(workers, os.getpid())
        self.after_stage: Callable[[], None] | None = None
        self._tasks: dict[tuple, Any] = {}

    def task[S: Stage](self, stage: type[S], **parameters: Any) -> S:
        """The one task of a stage with these parameters, so that it is planned only once."""
        key = (stage, *sorted(parameters.items()))
        if key not in self._tasks:
            self._tasks[key] = stage(experiment=self, **parameters)
        return self._tasks[key]


class ObjectParameter(luigi.Parameter):
    """An object of this process. The scheduler learns only which one it is."""

    def serialize(self, value: Any) -> str:
        return f"{socket.gethostname()}:{os.getpid()}:{id(value):x}"


class Artifact(luigi.LocalTarget):
    """A task's folder in the cache."""

    def exists(self) -> bool:
        return artifacts.is_finished(Path(self.path))


class Stage(luigi.Task):
    """A subclass declares what comes before `make`. Its fingerprint, and the rest, follow."""

    task_namespace = "syncap"  # The bare names belong to the commands in `pipeline`.
    experiment: Any = ObjectParameter()

    version: ClassVar[int] = 1
    """Raise it when the stage's code comes to give other results."""
    section: Any = ""
    """The section of the settings that affects it, if one does."""
    published: ClassVar[tuple[str, ...]] = ()
    """Its files and folders that the run's folder shows."""
    in_every_run: ClassVar[bool] = False
    """Whether `RunAll` runs it though no stage requires it."""
    only_as_input: ClassVar[bool] = False
    """Whether its name stands only for those of its tasks that a whole run has."""
    reads_dataset: ClassVar[bool] = True
    """If not, its command neither ingests nor fills a run's folder, and ends with `conclude`."""

    def requires(self) -> dict[str, Stage]:
        return {}

    def depends_on(self) -> dict[str, Any]:
        """The settings that affect its result, by the names that users know."""
        return section(self.section, self.options) if self.section else {}

    def data(self) -> dict[str, str | Files]:
        """The `Files` that it reads, and digests of whatever else is in none of its inputs."""
        return {}

    def parts(self) -> Sequence[Fetchable]:
        """The pretrained parts that it loads. They are fetched before any task starts."""
        return getattr(self.options, "parts", tuple)() if self.section else ()

    def check(self) -> None:
        """Raise, before any task starts, if it can be foreseen that this one would fail."""

    def make(self, out: Path, work: Path) -> None:
        """Fill `out`. `work` outlives a crash, for checkpoints."""
        raise NotImplementedError

    def conclude(self) -> None:
        """For a stage that reads no dataset: hand its finished artifact to the user."""

    @classmethod
    def asked_for(cls, experiment: Experiment, system: str) -> list[Stage]:
        """The tasks that the stage's name stands for in a command."""
        if system:
            raise SyncapError(f"{cls.__name__} serves every system, so it takes no --system.")
        return [experiment.task(cls)]

    @classmethod
    def in_a_run(cls, experiment: Experiment) -> list[Stage]:
        """Those of its tasks that `RunAll` runs though no other task requires them."""
        return cls.asked_for(experiment, "") if cls.in_every_run else []

    @classmethod
    @cache
    def get_params(cls) -> list[tuple[str, luigi.Parameter]]:
        """Luigi would search the class again several times for each task."""
        return super().get_params()

    # What a stage's own methods use

    @property
    def settings(self) -> Settings:
        return self.experiment.settings

    @property
    def options(self) -> Any:
        """Its own section of the settings."""
        return self.settings.section(self.section)

    @property
    def device(self) -> str:
        return self.experiment.workers.device(self.settings.run.device)

    @property
    def curves(self) -> Path:
        """Where a training writes TensorBoard's files, which are no part of its artifact."""
        name = f"{self.label or self.stage}-{self.fingerprint[:3]}{self.fingerprint[-3:]}"
        return self.experiment.folder / "tensorboard" / name

    def clone[S: Stage](self, cls: type[S], **parameters: Any) -> S:
        """A task of another stage, with those of these and of its own parameters that it takes."""
        names = {*cls.get_param_names()} - {"experiment"}
        own = {name: getattr(self, name) for name in names if hasattr(self, name)}
        given = {name: parameters[name] for name in names & parameters.keys()}
        return self.experiment.task(cls, **own | given)

    def given(self, name: str, file: str = "") -> Path:
        """An input's folder, or a file in it."""
        return self.inputs[name].path / file

    def optional(self, name: str, file: str = "") -> Path | None:
        """The same, for an input that the task may lack."""
        return self.given(name, file) if name in self.inputs else None

    def table(self, name: str) -> Path:
        """The Parquet file that is named after its input."""
        return self.given(name, f"{name}.parquet")

    def relatives(self) -> list[Path]:
        """Finished artifacts of the same settings, newest first, whose work it may take over."""
        if self.afresh:
            return []
        found = self.path.parent.glob(f"{self.family}-*/{artifacts.MANIFEST}")
        return [file.parent for file in sorted(found, key=os.path.getmtime, reverse=True)]

    def intact(self, folders: list[Path]) -> list[Path]:
        damaged = artifacts.damaged(folders, self.experiment.digests)
        return [folder for folder in folders if folder not in damaged]

    @property
    def afresh(self) -> bool:
        """Whether `syncap redo` has asked for it."""
        return (artifacts.scratch(self.path) / artifacts.AFRESH).exists()

    # Its identity

    @property
    def stage(self) -> str:
        return type(self).__name__

    @property
    def label(self) -> str:
        """Tells a stage's tasks apart for people: a system or a shard."""
        return ""

    def __repr__(self) -> str:
        return f"{self.stage} {self.label}".strip()

    @cached_property
    def inputs(self) -> dict[str, Stage]:
        """The required tasks whose fingerprints are part of its own."""
        return self.requires()

    @cached_property
    def needs(self) -> list[Stage]:
        return list(self.requires().values())

    @cached_property
    def planned(self) -> dict[str, dict[str, Any]]:
        """Its `settings` and `data` as they were when it was planned, with files as digests."""
        return {"settings": self._current_settings(), "data": self._digested(self.data())}

    @cached_property
    def family(self) -> str:
        """Equal for tasks that treat a row alike, so that one may copy rows from another."""
        return digest(self.stage, self.version, self.planned["settings"])[:10]

    @cached_property
    def fingerprint(self) -> str:
        inputs = {name: task.fingerprint for name, task in self.inputs.items()}
        return f"{self.family}-{digest(self.planned['data'], inputs)}"

    @cached_property
    def path(self) -> Path:
        return self.experiment.cache / self.stage / self.fingerprint

    def describe(self) -> dict[str, Any]:
        """The task as JSON values, for manifests, stamps and the record of a run."""
        return {
            "stage": self.stage,
            "label": self.label,
            "fingerprint": self.fingerprint,
            "stage_version": self.version,
            **self.planned,
            "inputs": {name: task.fingerprint for name, task in self.inputs.items()},
        }

    def names(self) -> dict[str, str]:
        """Each name that it has in the run's folder, with the path in its artifact."""
        return {} if self.label else {name: name for name in self.published}

    def _current_settings(self) -> dict[str, Any]:
        moved = moved_revisions(self.parts(), self.experiment.cache)
        return self._digested(self.depends_on() | moved)

    def _digested(self, values: dict[str, Any]) -> dict[str, Any]:
        digests = self.experiment.digests
        return {k: v.digest(digests) if isinstance(v, Files) else v for k, v in values.items()}

    # Making its artifact

    def output(self) -> Artifact:
        return Artifact(self.path)

    def process_resources(self) -> dict[str, int]:
        """The scheduler gives an artifact to one worker at a time. Later ones find it made."""
        return {str(self.path): 1}

    def run(self) -> None:
        self.experiment.workers.enter()
        start = time.monotonic()
        if self.build():
            self.announce(time.monotonic() - start)

    def announce(self, seconds: float) -> None:
        if self.experiment.after_stage:
            self.experiment.after_stage()
        log.info("%s: %s", self, duration(seconds))

    def build(self, again: bool = False) -> bool:
        """Make the artifact, unless another process that shares the cache has. Say which."""
        with needing_room(self.path), artifacts.turn(self.path, repr(self)):
            if self.complete() and not again:
                return False
            scratch = artifacts.scratch(self.path)
            out, work = scratch / "out", scratch / "work"
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir(parents=True)
            work.mkdir(exist_ok=True)
            start = time.monotonic()
            with made_by(self.describe()):
                self._make_as_planned(out, work)
                (out / artifacts.MANIFEST).unlink(missing_ok=True)  # Of a copied artifact.
                files = {name: file_digest(out / name) for name in artifacts.files_in(out)}
                if not files:
                    raise SyncapError(f"{self} wrote nothing.")
                facts = stamp(files=files, seconds=time.monotonic() - start, finished=time.time())
            (out / artifacts.MANIFEST).write_text(json.dumps(facts, indent=1))
            artifacts.install(out, self.path)
            shutil.rmtree(scratch, ignore_errors=True)
            return True

    def sources(self) -> list[Path]:
        """The files outside the cache that it reads, with the models and vectors of its inputs."""
        values = [value for task in self._readers for value in task.depends_on().values()]
        values += self.data().values()
        return [file for each in values if isinstance(each, Files) for _, file in each.listed()]

    def changes(self) -> list[str]:
        """What is no longer as its fingerprint says."""
        pairs = [(task.planned["settings"], task._current_settings()) for task in self._readers]
        pairs.append((self.planned["data"], self._digested(self.data())))
        return [key for then, now in pairs for key in now if then.get(key) != now[key]]

    @property
    def _readers(self) -> list[Stage]:
        """It may load a part that is in its fingerprint only through an input, as Train does."""
        return [self, *self.inputs.values()]

    def _make_as_planned(self, out: Path, work: Path) -> None:
        """Let no result stand under the fingerprint of other files than those that it came from."""
        states = {file: file_state(file) for file in self.sources()}
        if not (changed := self.changes()):
            try:
                self.make(out, work)
            finally:
                if changed := [str(f) for f, state in states.items() if file_state(f) != state]:
                    shutil.rmtree(work)
            changed = changed or self.changes()  # A folder may have gained a file.
        if changed:
            raise SyncapError(f"{changed[0]} changed during the run. Run the same command again.")


def walk(goals: Iterable[Stage], pending_only: bool = False) -> list[Stage]:
    """The goals and all that they need, inputs first, and one task for each artifact."""
    seen: set[str] = set()

    def visit(task: Stage) -> Iterator[Stage]:
        if task.fingerprint not in seen:
            seen.add(task.fingerprint)
            if not (pending_only and task.complete()):
                for needed in task.needs:
                    yield from visit(needed)
                yield task

    return [task for goal in goals for task in visit(goal)]


def require_intact(tasks: Iterable[Stage], digests: DigestCache) -> None:
    """Stop if a finished task's artifact has been damaged."""
    finished = {task.path: task for task in tasks if task.complete()}
    if faults := [
        f"{file} ({finished[folder]}) is damaged or gone. To rebuild it, delete the folder "
        f"{folder} and run the same command again."
        for folder, file in artifacts.damaged(finished, digests).items()
    ]:
        raise SyncapError("\n".join(faults))
