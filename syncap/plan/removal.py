"""Choosing cached artifacts to delete."""

from pathlib import Path

from filelock import Timeout

from syncap.plan.artifacts import lock, scratch
from syncap.plan.goals import goals
from syncap.plan.graph import Plan
from syncap.plan.record import RECORD, RunRecord
from syncap.plan.step import VERSIONS, walk

_REUSING = (
    "ExtractFrames",
    "ExtractFlow",
    "ExtractObjects",
    "ParseCaptions",
    "ParseExemplars",
    "ParseOutputs",
    "TrainMotion",
    "ExtractMotion",
)


def to_redo(plan: Plan, stage: str, system: str) -> list[Path]:
    """A stage's artifacts, those that it would copy rows from, and those of all that follows."""
    wanted = goals(plan, stage, system)
    if stage == "Train":
        wanted = [step for step in walk(wanted) if step.stage == stage]
    chosen = {step.fingerprint for step in wanted}
    paths = []
    for step in walk([*plan.steps, *wanted]):
        if step.fingerprint in chosen or any(n.fingerprint in chosen for n in step.needs):
            chosen.add(step.fingerprint)
            paths += [step.path, *(shard.path for shard in step.shards)]
            if step.stage == stage and stage in _REUSING and not system:
                paths += step.relatives()
    return [path for path in dict.fromkeys(paths) if path.exists() or scratch(path).exists()]


def unused(root: Path) -> list[Path]:
    """The artifacts, finished or abandoned, that no run's record names and nothing is making."""
    records = [RunRecord.read(file.parent) for file in (root / "runs").glob(f"*/{RECORD}")]
    used = {step["fingerprint"] for record in records for step in record.steps}
    found = {
        path.with_name(path.name.removeprefix(".work-"))
        for stage in VERSIONS
        for path in (root / "cache" / stage).glob("*")
        if path.is_dir()
    }
    return [path for path in sorted(found) if path.name not in used and not _busy(path)]


def _busy(artifact: Path) -> bool:
    try:
        with lock(artifact).acquire(blocking=False):
            return False
    except Timeout:
        return True
