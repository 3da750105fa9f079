"""A temporary folder in which `syncap` and `luigi` run as a user runs them, start-up included."""

import configparser
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Case
from syncap.settings.load import Settings, load_settings


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def configure(self, sections: Mapping[str, Mapping[str, object]]) -> Settings:
        config = configparser.ConfigParser(interpolation=None)
        config.read_dict(sections)
        with (self.folder / "luigi.cfg").open("w", encoding="utf-8") as file:
            config.write(file)
        return load_settings(self.folder / "luigi.cfg")

    @property
    def run(self) -> Path:
        """The folder of the one run that has started here."""
        (folder,) = (self.folder / "data" / "runs").iterdir()
        return folder

    def syncap(self, *arguments: object) -> str:
        return self._call("syncap", *arguments)

    def luigi(self, stage: str) -> str:
        return self._call("luigi", "--module", "pipeline", stage)

    def command(
        self, name: str, arguments: Sequence[object], amount: int = 1, unit: str = "run", **row: Any
    ) -> Case:
        """The case of a `syncap` command. Its check is given the standard output."""
        return Case(name, unit, amount, partial(self.syncap, *arguments), command=True, **row)

    def stage(self, stage: str, amount: int = 1, unit: str = "run", **row: Any) -> Case:
        """The case of a Luigi task. It runs once, since the cache would answer a second run."""
        row = {"name": f"`luigi {stage}`", "rounds": 1} | row
        return Case(unit=unit, amount=amount, ours=partial(self.luigi, stage), command=True, **row)

    def nothing_to_do(self, target_seconds: float) -> Case:
        name = "`luigi RunAll`, nothing to do"
        return self.stage("RunAll", name=name, rounds=3, target_seconds=target_seconds)

    def _call(self, program: str, *arguments: object) -> str:
        words = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
        environment = {k: v for k, v in os.environ.items() if k != "LUIGI_CONFIG_PATH"}
        done = subprocess.run(
            words, cwd=self.folder, env=environment, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout


@contextmanager
def workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory() as folder:
        yield Workspace(Path(folder))
