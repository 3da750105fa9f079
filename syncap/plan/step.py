"""One node of the plan: a stage, what affects it, and the folder that it fills."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from syncap.storage.digests import digest

VERSIONS = {
    "RenderDemo": 1,
    "Ingest": 3,
    "ImportFeatures": 1,
    "ImportModel": 1,
    "ExtractFrames": 1,
    "ExtractFlow": 1,
    "ExtractObjects": 1,
    "ExtractImageTokens": 1,
    "TrainParser": 1,
    "ParseCaptions": 1,
    "ParseExemplars": 1,
    "BuildVocabulary": 1,
    "MineRoles": 1,
    "TrainMotion": 1,
    "ExtractMotion": 1,
    "TrainCrf": 1,
    "PredictTriples": 1,
    "Train": 1,
    "DescribeClips": 1,
    "ParseDescriptions": 1,
    "TrainAdapter": 1,
    "PackageModel": 1,
    "Generate": 1,
    "ParseOutputs": 1,
    "EmbedTestClips": 1,
    "Evaluate": 2,
    "EvaluatePeople": 1,
    "Report": 3,
}
"""The stages, in order. Raise a stage's version when its code gives other results."""


class Fetchable(Protocol):
    def fetch(self) -> object: ...


@dataclass(frozen=True, eq=False)
class Step:
    """The fingerprint holds the stage's version, `settings`, `data` and `inputs`, and no more."""

    cache: Path
    stage: str
    label: str = ""
    """Tells a stage's steps apart for people: a system or a shard."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Values by the names that users know, as in `[train] epochs`."""
    data: Mapping[str, str] = field(default_factory=dict)
    """Digests of what the step reads from outside the plan or from the ingested tables."""
    inputs: Mapping[str, Step] = field(default_factory=dict)
    shards: tuple[Step, ...] = ()
    """Steps that divide this one's work. How it is divided changes no result."""
    parts: tuple[Fetchable, ...] = ()
    """What must load for the step to run."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """What else the step's task needs, already accounted for in `settings` and `data`."""

    @cached_property
    def family(self) -> str:
        """Equal for steps that treat a row alike, so that one may copy rows from another."""
        return digest(self.stage, VERSIONS[self.stage], self.settings)[:10]

    @cached_property
    def fingerprint(self) -> str:
        inputs = {name: step.fingerprint for name, step in self.inputs.items()}
        return f"{self.family}-{digest(self.data, inputs)}"

    @property
    def path(self) -> Path:
        return self.cache / self.stage / self.fingerprint

    @property
    def title(self) -> str:
        return f"{self.stage} {self.label}".strip()

    @property
    def needs(self) -> list[Step]:
        return [*self.inputs.values(), *self.shards]

    def done(self) -> bool:
        return self.path.is_dir()

    def relatives(self) -> list[Path]:
        """The finished artifacts of this step's family."""
        return sorted(self.path.parent.glob(f"{self.family}-*"))

    def describe(self) -> dict[str, Any]:
        """The step as JSON values, for manifests, stamps and the record of a run."""
        return {
            "stage": self.stage,
            "label": self.label,
            "fingerprint": self.fingerprint,
            "stage_version": VERSIONS[self.stage],
            "settings": dict(self.settings),
            "data": dict(self.data),
            "inputs": {name: step.fingerprint for name, step in self.inputs.items()},
        }


def walk(goals: Iterable[Step], pending_only: bool = False) -> list[Step]:
    """The goals and all that they need, each once, inputs first."""
    seen: set[str] = set()

    def visit(step: Step) -> Iterator[Step]:
        if step.fingerprint not in seen:
            seen.add(step.fingerprint)
            if not (pending_only and step.done()):
                for needed in step.needs:
                    yield from visit(needed)
                yield step

    return [step for goal in goals for step in visit(goal)]
