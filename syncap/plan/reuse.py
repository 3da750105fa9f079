"""Finding earlier artifacts whose work a new step can take over."""

import shutil
from collections.abc import Callable
from pathlib import Path

from syncap.plan.artifacts import AFRESH, damaged, read_manifest, scratch
from syncap.plan.graph import Plan
from syncap.plan.step import Step

_KEY = "content.key"
_TABLES = ("captions.parquet", "exemplars.parquet", "outputs.parquet")


def older_shards(plan: Plan, shard: Step) -> list[Path]:
    """The finished shards, of any earlier division of the clips, that can hold this one's rows."""
    number, count = map(int, shard.label.split("/"))
    found = []
    for path in shard.relatives():
        if label := read_manifest(path).get("label"):
            other_number, other_count = map(int, label.split("/"))
            if (number - other_number) % min(count, other_count) == 0:
                found.append(path)
    return _whole(plan, found)


def parsed_before(plan: Plan, step: Step) -> list[Path]:
    """Tables by the same parser: the run's captions and exemplars, and this stage's latest."""
    if (scratch(step.path) / AFRESH).exists():
        return []
    own = [s for s in (plan.captions, plan.exemplars) if s.settings == step.settings and s.done()]
    latest = sorted(step.relatives(), key=lambda path: read_manifest(path).get("finished", 0))[-1:]
    folders = _whole(plan, [*(other.path for other in own), *latest])
    return [folder / name for folder in folders for name in _TABLES if (folder / name).exists()]


def unless_made(plan: Plan, step: Step, key: str, out: Path, make: Callable[[], None]) -> None:
    """Copy the relative that was made from the same content, or else `make` the artifact.

    A fingerprint changes whenever an input's does. `key` is a digest of what the step really
    reads, which is known only once its inputs exist.
    """
    keys = (path / _KEY for path in step.relatives())
    same = [file.parent for file in keys if file.is_file() and file.read_bytes() == key.encode()]
    if found := _whole(plan, same[:1]):
        shutil.copytree(found[0], out, dirs_exist_ok=True)
    else:
        make()
        (out / _KEY).write_text(key)


def _whole(plan: Plan, artifacts: list[Path]) -> list[Path]:
    faults = damaged(artifacts, plan.digests)
    return [path for path in artifacts if not any(file.is_relative_to(path) for file in faults)]
