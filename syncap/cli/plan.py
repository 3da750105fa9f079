"""`syncap plan`: each task of the run, and why it has to run if it does."""

import argparse
from typing import Any

from syncap.cli.options import add_config
from syncap.setting import typed
from syncap.settings.load import load_settings
from syncap.storage.artifacts import read_manifest, scratch
from syncap.tasks.extract import Extraction
from syncap.tasks.idle import report_idle
from syncap.tasks.registry import ALL, goals
from syncap.tasks.stage import Experiment, Stage, require_intact, walk


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    experiment = Experiment(load_settings(args.config, args.set))
    tasks = goals(experiment, ALL)
    require_intact(walk(tasks), experiment.digests)
    report_idle(experiment, tasks)
    width = max(len(repr(task)) for task in tasks)
    for task in tasks:
        status = "done" if task.complete() else f"to run: {_reason(task)}"
        if isinstance(task, Extraction) and not task.complete():
            left = sum(not shard.complete() for shard in task.shards)
            status += f" ({left} of {len(task.shards)} shards)"
        print(f"{task!r:<{width}}  {status}")
    if not walk(tasks, pending_only=True):
        print("Nothing to do.")


def _reason(task: Stage) -> str:
    """How an unfinished task differs from the nearest artifact that the cache holds."""
    if task.afresh:
        return "asked for by `syncap redo`"
    if scratch(task.path).exists():
        return "begun and not finished"
    manifests = map(read_manifest, task.path.parent.glob("[!.]*"))
    earlier = [found for found in manifests if found.get("label") == task.label]
    earlier.sort(key=lambda found: -found["finished"])
    changes = min((_changes(task, found) for found in earlier), key=len, default=[])
    return "; ".join(changes) or "not made yet"


def _changes(task: Stage, earlier: dict[str, Any]) -> list[str]:
    changes = [
        f"{key}: {_shown(earlier['settings'].get(key))} → {_shown(value)}"
        for key, value in task.planned["settings"].items()
        if earlier["settings"].get(key) != value
    ]
    data = task.planned["data"]
    changes += [f"the {key} changed" for key in data if earlier["data"].get(key) != data[key]]
    changes += dict.fromkeys(
        f"follows {needed}"
        for key, needed in task.inputs.items()
        if earlier["inputs"].get(key) != needed.fingerprint
    )
    if earlier["stage_version"] != task.version:
        changes.append("this release computes it differently")
    return changes


def _shown(value: Any) -> str:
    return typed(list(value.values()) if isinstance(value, dict) else value) or "empty"
