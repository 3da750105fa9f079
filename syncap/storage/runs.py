"""`run.json`: a run's settings and steps, for whatever looks at a run from outside."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.storage.artifacts import is_finished, read_manifest, size_of
from syncap.storage.atomic import atomic
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp

RECORD = "run.json"
PEOPLE_SCORES = "people.json"


@dataclass(frozen=True)
class RunRecord:
    folder: Path
    settings: dict[str, dict[str, Any]]
    """Every setting by section. Systems are under `system.NAME`."""
    synthetic: bool
    dataset: dict[str, Any]
    """`totals` and `kept` (clips by split) and ingest's `notes`."""
    steps: list[dict[str, Any]]
    """`Stage.describe()` of each task, in the pipeline's order, finished or not."""
    systems: dict[str, dict[str, str]]
    """For each system, the fingerprints of its `model`, `generate`, `parse` and `evaluate`."""
    names: dict[str, str] = field(default_factory=dict)
    """The files that syncap put in the run's folder, each with the fingerprint of its source."""
    imitators: list[str] = field(default_factory=list)
    """The systems that follow exemplars."""
    seeds: dict[str, list[str]] = field(default_factory=dict)
    """For a system that is trained with several seeds, its entries of `systems`."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of the files of `names`, as they were written."""

    @classmethod
    def read(cls, folder: Path) -> RunRecord:
        try:
            content = json.loads((folder / RECORD).read_bytes())
            read_stamp(content.pop(STAMP_KEY), folder / RECORD)
            if "imitators" not in content:  # The first release wrote it only in the models.
                content["imitators"] = [
                    name
                    for name in content["systems"]
                    if (file := folder / "models" / name / "model.json").exists()
                    and json.loads(file.read_bytes())["imitates"]
                ]
            return cls(folder, **content)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SyncapError(
                f"Can't read {folder / RECORD}: {error}. Running the pipeline with that run's "
                "configuration writes it again."
            ) from error

    def write(self) -> None:
        content = {STAMP_KEY: stamp(), **vars(self)}
        del content["folder"]
        with atomic(self.folder / RECORD) as draft:
            draft.write_text(json.dumps(content, indent=1))

    def by_system(self) -> dict[str, list[str]]:
        """Each system with its entries of `systems`, one for each seed."""
        further = {entry for entries in self.seeds.values() for entry in entries[1:]}
        return {name: self.seeds.get(name, [name]) for name in self.systems if name not in further}

    def path(self, step: dict[str, Any]) -> Path:
        """A step's artifact. It exists only if the step is finished."""
        return self.folder.absolute().parents[1] / "cache" / step["stage"] / step["fingerprint"]

    def step(self, fingerprint: str) -> dict[str, Any]:
        return next(step for step in self.steps if step["fingerprint"] == fingerprint)

    def artifact(self, stage: str) -> Path | None:
        """The finished artifact of a stage that serves all systems; of shards, their collection."""
        found = (self.path(s) for s in self.steps if s["stage"] == stage and not s["label"])
        return next(filter(is_finished, found), None)


def used_artifacts(root: Path) -> dict[str, set[str]]:
    """For each run under a root, the fingerprints of the settings that it was last started with."""
    records = (RunRecord.read(file.parent) for file in root.glob(f"runs/*/{RECORD}"))
    return {run.folder.name: {step["fingerprint"] for step in run.steps} for run in records}


@dataclass(frozen=True)
class StageState:
    """A stage, or one system's part of it. Size and time include those of its finished shards."""

    stage: str
    label: str
    done: bool
    shards: int
    shards_done: int
    size: int
    """Bytes in the cache."""
    seconds: float
    """The time that its artifacts took to make, in whichever run made them."""

    @property
    def title(self) -> str:
        return f"{self.stage} {self.label}".strip()


def overview(record: RunRecord) -> list[StageState]:
    """How far each stage of a run has come, and what it cost."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for step in record.steps:
        label = "" if _is_shard(step) else step["label"]
        groups.setdefault((step["stage"], label), []).append(step)
    return [_state(record, stage, label, steps) for (stage, label), steps in groups.items()]


def _state(record: RunRecord, stage: str, label: str, steps: list[dict[str, Any]]) -> StageState:
    finished = [step for step in steps if is_finished(record.path(step))]
    return StageState(
        stage,
        label,
        done=all(step in finished for step in steps if not _is_shard(step)),
        shards=sum(map(_is_shard, steps)),
        shards_done=sum(map(_is_shard, finished)),
        size=sum(size_of(record.path(step)) for step in finished),
        seconds=sum(read_manifest(record.path(step)).get("seconds", 0.0) for step in finished),
    )


def _is_shard(step: dict[str, Any]) -> bool:
    return "/" in step["label"]
