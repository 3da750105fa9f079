"""What the cache still holds of each system of a run."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from syncap.plan.record import PEOPLE_SCORES, RunRecord
from syncap.storage.tables import read_table


@dataclass(frozen=True, eq=False)
class Scored:
    """A system with its Evaluate artifact. Any earlier artifact may have left the cache."""

    run: RunRecord
    name: str

    @cached_property
    def result(self) -> dict[str, Any]:
        """Its scores.json."""
        return json.loads((self.path("evaluate") / "scores.json").read_bytes())

    @cached_property
    def training(self) -> dict[str, Any] | None:
        """Its training step, unless it is untrained or was imported."""
        fingerprint = self._step("model")["inputs"].get("trained")
        step = self.run.step(fingerprint) if fingerprint else None
        return step if step and step["stage"] in ("Train", "TrainAdapter") else None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides its training and its decoding, by key."""
        found = (self.training or {}).get("settings", {}) | self._step("model")["settings"]
        return {key.partition(" ")[2]: value for key, value in found.items() if key != "name"}

    @property
    def kind(self) -> str:
        """Its class, such as `Scvc`."""
        return self.settings["code"]

    @property
    def imitates(self) -> bool:
        return self.name in self.run.imitators

    @cached_property
    def log(self) -> list[dict[str, Any]]:
        """The rows of its training's log, or none."""
        if not self.training or not self.run.path(self.training).is_dir():
            return []
        return read_table(self.run.path(self.training) / "log.parquet").to_pylist()

    def rows(self, *columns: str) -> pa.Table:
        """A row for each output, with its scores. Not kept: a run may have millions."""
        return read_table(self.path("evaluate") / "rows.parquet", columns)

    def path(self, role: str) -> Path:
        return self.run.path(self._step(role))

    def _step(self, role: str) -> dict[str, Any]:
        return self.run.step(self.run.systems[self.name][role])


def people_result(run: RunRecord) -> dict[str, Any] | None:
    """The run's people.json, if it has a judge."""
    folder = run.artifact("EvaluatePeople")
    return json.loads((folder / PEOPLE_SCORES).read_bytes()) if folder else None


def scored_systems(run: RunRecord) -> list[Scored]:
    systems = (Scored(run, name) for name in run.systems)
    return [system for system in systems if system.path("evaluate").is_dir()]
