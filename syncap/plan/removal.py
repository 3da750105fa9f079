"""Choosing cached artifacts to delete."""

from pathlib import Path

from filelock import Timeout

from syncap.plan.artifacts import AFRESH, lock, scratch
from syncap.plan.goals import goals
from syncap.plan.graph import Plan
from syncap.plan.record import RECORD, RunRecord
from syncap.plan.step import VERSIONS, Step, walk

_PARSING = ("ParseCaptions", "ParseExemplars", "ParseDescriptions", "ParseOutputs")
_REUSING = (
    "ExtractFrames",
    "ExtractFlow",
    "ExtractObjects",
    "ExtractImageTokens",
    "TrainMotion",
    "ExtractMotion",
    "EmbedTestClips",
)


def steps_of(plan: Plan, stage: str, system: str) -> list[Step]:
    """A stage's steps, for one system or for all: shards and the second parser's too."""
    wanted = goals(plan, stage, system)
    ends = [plan.systems[system].evaluate] if system else [*plan.steps, *wanted]
    return [step for step in walk(ends) if step.stage == stage]


def to_redo(plan: Plan, steps: list[Step]) -> list[Path]:
    """The steps' artifacts, those that they would copy from, and those of all that follows."""
    chosen = {step.fingerprint for step in steps}
    paths = []
    for step in walk([*plan.steps, *steps]):
        if step.fingerprint in chosen or any(n.fingerprint in chosen for n in step.needs):
            chosen.add(step.fingerprint)
            paths.append(step.path)
    for step in {step.family: step for step in steps if step.stage in _REUSING}.values():
        paths += step.relatives()
    return [path for path in dict.fromkeys(paths) if path.exists() or scratch(path).exists()]


def forbid_copying(steps: list[Step]) -> None:
    """Parsing copies trees from other stages' tables, which a redo must leave in place."""
    for step in steps:
        if step.stage in _PARSING:
            scratch(step.path).mkdir(parents=True, exist_ok=True)
            (scratch(step.path) / AFRESH).touch()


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
