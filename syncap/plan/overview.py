"""How far a run has come, and what each of its stages cost."""

import re
from dataclasses import dataclass
from typing import Any

from syncap.plan.artifacts import read_manifest, size_of
from syncap.plan.record import RunRecord
from syncap.plan.step import VERSIONS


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
    """The run's stages in the pipeline's order, with each stage's systems in the run's order."""
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for step in record.steps:
        label = "" if _is_shard(step) else step["label"]
        groups.setdefault((step["stage"], label), []).append(step)
    place = {stage: number for number, stage in enumerate(VERSIONS)}
    states = [_state(record, stage, label, steps) for (stage, label), steps in groups.items()]
    return sorted(states, key=lambda state: place.get(state.stage, len(place)))


def _state(record: RunRecord, stage: str, label: str, steps: list[dict[str, Any]]) -> StageState:
    finished = [step for step in steps if record.path(step).is_dir()]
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
    return bool(re.fullmatch(r"\d+/\d+", step["label"]))
