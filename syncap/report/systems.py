"""A run's scored systems, and which of the papers' methods and ablations each is."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from syncap.errors import SyncapError
from syncap.metrics.bootstrap import Estimate
from syncap.metrics.comparison import compare, gain_intervals
from syncap.metrics.table import over_seeds
from syncap.setting import typed
from syncap.storage.runs import PEOPLE_SCORES, RunRecord
from syncap.storage.tables import read_table
from syncap.systems.registry import system_class

WITH_PRIOR = " with alignment prior"
"""Ends a method's name, which then matches no row of the paper's figures."""

_FULL: dict[str, dict[str, Any]] = {
    "Scvc": {
        "sentence_loss": True,
        "exemplar_loss": True,
        "characters": True,
        "word_replacement": 0.7,
        "cln": True,
        "semantics_first": False,
    },
    "Css": {"constraints": "decoder", "attention": True, "path": True},
}
"""The settings that each paper's ablations change, as its full model has them."""

_METHODS: list[tuple[str, str, Mapping[str, Any]]] = [
    ("ExemplarOnly", "ExemplarOnly", {}),
    ("Seq2Seq", "Seq2Seq", {}),
    ("Template", "Template", {}),
    ("GFN", "Gfn", {}),
    ("S2VT", "S2vt", {}),
    ("SCVC", "Scvc", {}),
    ("L(v,c)", "Scvc", {"sentence_loss": False, "exemplar_loss": False}),
    ("L(v,c) + L(s,s)", "Scvc", {"exemplar_loss": False}),
    ("L(v,c) + L(v,e)", "Scvc", {"sentence_loss": False}),
    ("WordSyntaxEmbed", "Scvc", {"characters": False}),
    ("NoWordReplace", "Scvc", {"word_replacement": 0}),
    ("Concate (no CLN)", "Scvc", {"cln": False}),
    ("Semantic1Syntax2", "Scvc", {"semantics_first": True}),
    ("LSTM-SR", "Css", {"constraints": "none"}),
    ("LSTM-CSS-E-N", "Css", {"constraints": "encoder", "attention": False}),
    ("LSTM-CSS-N", "Css", {"attention": False}),
    ("LSTM-CSS-E", "Css", {"constraints": "encoder"}),
    ("LSTM-CSS w/o PE", "Css", {"path": False}),
    ("LSTM-CSS", "Css", {}),
]


@dataclass(frozen=True, eq=False)
class Scored:
    """A system with its Evaluate artifact. Any earlier artifact may have left the cache."""

    run: RunRecord
    name: str
    versus: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    """Another system's name → metric → this one's score less that one's."""

    @cached_property
    def seeds(self) -> list[Scored]:
        """The system as each of its seeds made it. All else here is of the first."""
        seeds = (Scored(self.run, name) for name in self.run.seeds.get(self.name, [self.name]))
        return [seed for seed in seeds if seed.path("evaluate").is_dir()]

    @cached_property
    def result(self) -> dict[str, Any]:
        """Its scores.json, over its seeds."""
        folders = [seed.path("evaluate") for seed in self.seeds]
        result = over_seeds([json.loads((one / "scores.json").read_bytes()) for one in folders])
        return result | {"intervals": gain_intervals(folders)} if folders[1:] else result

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

    @property
    def has_prior(self) -> bool:
        """Whether it has SCVC's alignment prior, and so is not the paper's model."""
        return bool(self.settings.get("alignment"))

    @property
    def is_control(self) -> bool:
        """Whether it only repeats the exemplar, and so is never called the best."""
        return self.kind == "ExemplarOnly"

    @property
    def about(self) -> str:
        """The first line of its class's docstring, and the settings that make it an ablation."""
        lines = []
        with suppress(SyncapError):  # A user's file may have moved.
            kind = system_class(self.run.settings[f"system.{self.name}"]["base"])
            if not (doc := kind.__doc__ or "").startswith(f"{kind.__name__}("):
                lines = doc.strip().replace("`", "").splitlines()[:1]
        lines += [f"With {key} = {typed(value)}." for key, value in departures(self).items()]
        return " ".join(lines) or "A system of your own, with no docstring."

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


def split_of(run: RunRecord) -> str:
    """The split that the run scores."""
    return run.settings["run"].get("split", "test")


def people_result(run: RunRecord) -> dict[str, Any] | None:
    """The run's people.json, if it has a judge."""
    folder = run.artifact("EvaluatePeople")
    return json.loads((folder / PEOPLE_SCORES).read_bytes()) if folder else None


def scored_systems(run: RunRecord) -> list[Scored]:
    systems = [Scored(run, name) for name in run.by_system()]
    systems = [system for system in systems if system.path("evaluate").is_dir()]
    found = compare({one.name: [seed.path("evaluate") for seed in one.seeds] for one in systems})
    return [
        replace(system, versus={b: pair for (a, b), pair in found.items() if a == system.name})
        for system in systems
    ]


def departures(system: Scored) -> dict[str, Any]:
    """The ablation settings in which it differs from its paper's full model."""
    full = _FULL.get(system.kind, {})
    return {key: system.settings[key] for key in full if system.settings[key] != full[key]}


def method(system: Scored) -> str | None:
    """Its name in the papers, or the settings of an ablation that they lack."""
    changed = departures(system)
    for name, kind, settings in _METHODS:
        if (kind, settings) == (system.kind, changed):
            return name + WITH_PRIOR * system.has_prior
    return ", ".join(f"{key} = {typed(value)}" for key, value in changed.items()) or None


def study(systems: Sequence[Scored], kind: str, within: Callable[[set[str]], bool]) -> list[Scored]:
    """The ablations whose changed keys `within` accepts, after the full model. None, if none.

    Of several full models, those are taken that share an ablation's other settings.
    """
    own = [system for system in systems if system.kind == kind]
    ablations = [one for one in own if departures(one) and within(set(departures(one)))]
    full = [one for one in own if not departures(one)]
    equals = [one for one in full if any(not _unequal([one, other]) for other in ablations)]
    return [*(equals or full), *ablations] if ablations else []


def fairness(systems: Sequence[Scored]) -> list[str]:
    """A warning, if a study's systems differ in more than what is studied."""
    keys = _unequal(systems)
    names = ", ".join(dict.fromkeys(system.name for system in systems))
    return [f"{names} are not set up alike. They differ in: {', '.join(keys)}."] if keys else []


def _unequal(systems: Sequence[Scored]) -> list[str]:
    keys = {key for one in systems for key in one.settings.keys() - _FULL[one.kind].keys()}
    return sorted(key for key in keys if len({typed(s.settings.get(key)) for s in systems}) > 1)
